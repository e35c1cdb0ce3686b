# The ROS 2 package, for colcon. pip builds roadplane itself, from pyproject.toml.
cmake_minimum_required(VERSION 3.20...3.31)
project(roadplane NONE)

find_package(ament_cmake_core REQUIRED)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# rosdep lacks some of roadplane's libraries, and has others too old, so the node gets a venv of its own.
# Its NumPy must have the major version that ROS's messages were compiled against.
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import numpy; print(numpy.__version__[0], end='')"
                OUTPUT_VARIABLE numpy)
set(venv ${CMAKE_INSTALL_PREFIX}/opt/roadplane)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS roadplane/*.py roadplane/*.?pp roadplane/*.npz)
add_custom_command(
  OUTPUT ${venv}/bin/roadplane
  COMMAND ${Python3_EXECUTABLE} -m venv --system-site-packages --upgrade-deps ${venv}
  COMMAND ${venv}/bin/python -m pip install --quiet ${PROJECT_SOURCE_DIR} "numpy==${numpy}.*"
  DEPENDS pyproject.toml ${sources}
  VERBATIM)
add_custom_target(venv ALL DEPENDS ${venv}/bin/roadplane)

file(GENERATE OUTPUT node CONTENT "#!/bin/sh\nexec '${venv}/bin/roadplane' ros \"$@\"\n"
     FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE) # which --symlink-install keeps
install(PROGRAMS ${PROJECT_BINARY_DIR}/node DESTINATION lib/roadplane)
install(DIRECTORY launch DESTINATION share/roadplane)
ament_package()

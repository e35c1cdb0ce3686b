cmake_minimum_required(VERSION 3.18...3.31)
project(roadplane LANGUAGES CXX)

option(ROADPLANE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(ROADPLANE_WERROR "Treat compiler warnings as errors" OFF)
option(ROADPLANE_WIDER "Also build the AVX2 and AVX-512 modules, which on x86-64 are faster" ON)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "roadplane needs GCC or Clang. On Windows, add Visual Studio's C++ Clang tools.")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# Most of a file's time goes on its headers. So a folder's files are compiled as one, as are nanobind's own, and the
# names in their unnamed namespaces must differ. module.cpp comes last, since Windows' macros follow it.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
foreach(source IN LISTS sources)
  string(REGEX MATCH "([^/]+)/[^/]+$" _ ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
endforeach()
list(APPEND sources buffers.cpp module.cpp)
set_source_files_properties(module.cpp PROPERTIES UNITY_GROUP bindings)

# These gain nothing from wider vectors, so only the portable module has them.
file(GLOB only_in_portable CONFIGURE_DEPENDS terrain/*.cpp bindings/terrain.cpp)
list(REMOVE_ITEM sources ${only_in_portable})
if(ROADPLANE_SANITIZE)
  set(keep_symbols NOSTRIP)
endif()

# The same sources become one module for each instruction set, so that no AVX2 code can leak into the
# portable path through a shared inline function.
function(add_path name)
  nanobind_add_module(${name} NOMINSIZE ${keep_symbols} NB_SUPPRESS_WARNINGS NB_DOMAIN roadplane
                      ${only_in_${name}} ${sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_compile_definitions(${name} PRIVATE ROADPLANE_MODULE=${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_include_directories(${name} PRIVATE .)
  # Without fused multiply-add, every path gives the same bits.
  if(MSVC)  # Clang, with Microsoft's flags
    target_compile_options(${name} PRIVATE /utf-8 /clang:-O3 /clang:-ffp-contract=off)
  else()
    target_compile_options(${name} PRIVATE -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math
                           -Wall -Wextra $<$<BOOL:${ROADPLANE_WERROR}>:-Werror>)
    # The loops join conditions with & on purpose, to have no branch.
    target_compile_options(${name} PRIVATE
      "$<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-unknown-warning-option;-Wno-bitwise-instead-of-logical>")
    # GCC would turn chains of minima and maxima into branches, and then not vectorise their loops.
    # On x86 it would also leave long chains of vector steps in their written order.
    target_compile_options(${name} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fno-thread-jumps;-fschedule-insns;-fsched-pressure>")
    # It takes the files that are compiled as one for headers.
    target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  if(ROADPLANE_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    target_compile_options(${name} PRIVATE ${sanitizers} -O1 -g1)
    target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS ROADPLANE_SANITIZE)
    target_link_options(${name} PRIVATE ${sanitizers})
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION roadplane/_native)
endfunction()

add_path(portable)
target_compile_definitions(portable PRIVATE ROADPLANE_PORTABLE)

# The compiler knows its target, which on macOS need not be this machine's processor, or only one.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !defined(_M_X64)
  #error
  #endif
  int main() {}" TARGETS_X86_64)
if(TARGETS_X86_64 AND ROADPLANE_WIDER)
  add_path(avx2 $<IF:$<BOOL:${MSVC}>,/arch:AVX2,-mavx2>)
  target_compile_definitions(portable PRIVATE ROADPLANE_BUILDS_AVX2)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_path(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mbmi -mprefer-vector-width=512)
    target_compile_definitions(portable PRIVATE ROADPLANE_BUILDS_AVX512)
  endif()
endif()

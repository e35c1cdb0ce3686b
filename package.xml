<?xml version="1.0"?>
<package format="3">
  <name>roadplane</name>
  <version>0.3.0</version>
  <description>Ground, road, obstacles, objects and free space from LiDAR point clouds</description>
  <maintainer email="maintainers@roadplane.invalid">The roadplane contributors</maintainer>
  <license>MIT</license>

  <buildtool_depend>ament_cmake_core</buildtool_depend>
  <build_depend>python3-dev</build_depend>
  <build_depend>python3-numpy</build_depend>
  <build_depend>python3-venv</build_depend>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>

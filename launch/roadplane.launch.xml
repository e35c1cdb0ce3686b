<?xml version="1.0"?>
<launch>
  <arg name="topic" default="points" description="The PointCloud2 topic"/>
  <arg name="odometry" default="" description="An Odometry topic or /tf, with which the road and the grid are tracked"/>
  <arg name="grid_frame" default="" description="The frame to align the grid with, such as Nav2's odom"/>
  <arg name="name" default="roadplane" description="The node's name, under which its topics are"/>
  <arg name="use_sim_time" default="false"/>
  <arg name="params_file" default="$(find-pkg-share roadplane)/launch/params.yaml" description="Any other settings"/>

  <!-- As flags, since an empty parameter would be read as YAML's null. -->
  <node pkg="roadplane" exec="node" name="$(var name)" output="screen"
        args="--topic=$(var topic) --odometry=$(var odometry) --grid-frame=$(var grid_frame)">
    <param from="$(var params_file)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>

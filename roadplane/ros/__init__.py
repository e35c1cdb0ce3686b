"""Results as ROS 2 messages: live from `node`, which needs rclpy, or in a `bag`, which needs no ROS."""

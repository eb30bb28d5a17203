"""ROS bags and live robots, with no ROS installed. Both feed one translator from messages to observations."""

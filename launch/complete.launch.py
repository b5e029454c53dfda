"""ros2 launch pc_enhance complete.launch.py input:=/points"""

from launch.launch_description import LaunchDescription

from pc_enhance.ros.launching import COMPLETING, VEHICLES, node_description


def generate_launch_description() -> LaunchDescription:
    return node_description("complete", "points_complete", VEHICLES, COMPLETING)

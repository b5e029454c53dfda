"""ros2 launch pc_enhance upsample.launch.py input:=/points"""

from launch.launch_description import LaunchDescription

from pc_enhance.ros.launching import DENSIFYING, REGIONS, node_description


def generate_launch_description() -> LaunchDescription:
    return node_description("upsample", "points_dense", REGIONS, DENSIFYING)

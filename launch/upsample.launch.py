"""ros2 launch pc_enhance upsample.launch.py input:=/points"""

from launch.launch_description import LaunchDescription

from pc_enhance.ros.launching import node_description


def generate_launch_description() -> LaunchDescription:
    return node_description(
        "upsample",
        output="points_dense",
        parameters=["ratio", "budget", "min_confidence", "min_range", "max_range", "skip_ground"],
    )

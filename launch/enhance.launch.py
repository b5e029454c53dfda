"""ros2 launch pc_enhance enhance.launch.py input:=/points"""

from launch.launch_description import LaunchDescription

from pc_enhance.ros.launching import COMPLETING, DENSIFYING, VEHICLES, node_description


def generate_launch_description() -> LaunchDescription:
    return node_description(
        "enhance", "points_enhanced", VEHICLES, [*DENSIFYING, *COMPLETING, "vehicle_model"]
    )

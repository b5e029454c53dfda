"""ros2 launch pc_enhance kitti.launch.py path:=DIR"""

import os
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_packages_with_prefixes
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch.launch_description import LaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pc_enhance.errors import PcEnhanceError
from pc_enhance.io.inputs import find_inputs
from pc_enhance.ros import dds

ARGUMENTS = {
    "path": (None, "A KITTI raw, odometry, tracking or object folder, or a bag."),
    "beams": ("16", "Thin the scans to this many beams. 64 leaves them whole."),
    "rate": ("1.0", "Times the recorded speed."),
    "loop": ("true", "Start again at the end."),
    "topic": ("", "The cloud topic, where a bag has several."),
    "boxes": ("auto", "A topic, or none for the proposer. auto takes KITTI's labels, if any."),
    "rviz": ("true", "Start RViz, if it is installed and there is a display."),
    "backend": ("", "Of both nodes."),
    "threads": ("", "Of each node. Unset, they get half of the cores each."),
}


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_actions)])


def _actions(context: Any) -> list[Any]:
    given, environment = context.launch_configurations, context.environment
    path = Path(given["path"]).expanduser().absolute()
    drives, bags = find_inputs(path)
    has_labels = not bags and all(drive.labels for drive in drives)
    boxes = {"auto": "boxes" if has_labels else "", "none": ""}.get(given["boxes"], given["boxes"])
    has_display = environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY")
    wants_rviz = yaml.safe_load(given["rviz"])
    has_rviz = wants_rviz and has_display and "rviz2" in get_packages_with_prefixes()

    def on_player_exit(event: Any, context: Any) -> Any:
        if event.returncode and not context.is_shutdown:
            raise PcEnhanceError("kitti_player failed")  # Only this makes `ros2 launch` fail.
        return None if has_rviz or context.is_shutdown else Shutdown()

    texts = {"path": str(path), "topic": given["topic"], "wait_for": "upsample complete"}
    parameters = {name: ParameterValue(text, value_type=str) for name, text in texts.items()}
    parameters |= {name: yaml.safe_load(given[name]) for name in ("beams", "rate", "loop")}
    tuned = {"additional_env": dds.profile_variables(environment), "output": "screen"}
    # Two nodes that each take every core spend their time waiting for each other's threads.
    threads = given["threads"] or str(max(1, len(os.sched_getaffinity(0)) // 2))
    shared = {"use_sim_time": "true", "backend": given["backend"], "threads": threads}
    actions = [
        Node(
            package="pc_enhance",
            executable="kitti_player",
            parameters=[parameters],
            on_exit=on_player_exit,
            **tuned,
        ),
        _include("upsample", shared),
        _include("complete", shared | {"boxes": boxes}),
    ]
    if has_rviz:
        view = ["-d", str(dds.config_file("kitti.rviz"))]
        clock = [{"use_sim_time": True}]
        actions.append(
            Node(package="rviz2", executable="rviz2", arguments=view, parameters=clock, **tuned)
        )
    elif wants_rviz:
        actions.append(LogInfo(msg="No rviz2, or no display: the nodes wait for a subscriber"))
    return actions


def _include(name: str, arguments: dict[str, str]) -> GroupAction:
    """In a scope of its own: the files have arguments of the same names."""
    source = PythonLaunchDescriptionSource(str(Path(__file__).with_name(f"{name}.launch.py")))
    include = IncludeLaunchDescription(source, launch_arguments=arguments.items())
    return GroupAction([include], forwarding=False)

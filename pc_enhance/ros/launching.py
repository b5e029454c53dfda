"""The launch description that every node shares.

`ros2 launch` runs this in the system's Python, which may lack pydantic and torch. So the node,
not the launch file, checks the parameters.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from pc_enhance.errors import ConfigError, PcEnhanceError
from pc_enhance.ros import dds

COMMON_PARAMETERS = (
    *("model", "backend", "precision", "threads", "use_sim_time", "build_only"),
    *("deadline_ms", "sensor_frame", "output_layout", "mark_generated", "box_wait"),
)
DENSIFYING = ("ratio", "budget", "min_confidence", "min_range", "max_range", "skip_ground")
COMPLETING = ("points_per_object", "max_objects")
#: The default and the description of the argument `boxes`.
REGIONS = ("~/boxes", "A topic of boxes. While it is published, only they are enhanced.")
VEHICLES = ("", "A topic of boxes. Without one, the built-in proposer finds the vehicles.")


def node_description(
    name: str, output: str, boxes: tuple[str, str], parameters: Sequence[str]
) -> LaunchDescription:
    """Launches `<name>_node`, with `parameters` and the common ones as launch arguments."""
    parameters = [*parameters, *COMMON_PARAMETERS]
    arguments = {
        "input": ("points", "The PointCloud2 topic to read."),
        "output": (output, "The topic to publish. The new points alone go to OUTPUT/generated."),
        "boxes": boxes,
        "namespace": ("", "The node's namespace."),
        "params_file": (str(dds.config_file(f"{name}.yaml")), "The node's parameters."),
        **dict.fromkeys(parameters, ("", "Overrides this parameter of params_file.")),
    }
    declarations = [
        DeclareLaunchArgument(key, default_value=default, description=description)
        for key, (default, description) in arguments.items()
    ]
    return LaunchDescription(
        [*declarations, OpaqueFunction(function=_actions, args=[name, parameters])]
    )


def _actions(context: Any, name: str, parameters: Sequence[str]) -> list[Any]:
    given = context.launch_configurations
    params_file = Path(given["params_file"]).expanduser()
    # launch_ros would only warn, and start the node with its defaults.
    if not params_file.is_file():
        raise ConfigError(f"params_file: no such file: {params_file}")
    overrides = {key: yaml.safe_load(given[key]) for key in parameters if given[key]}
    node = Node(
        package="pc_enhance",
        executable=f"{name}_node",
        # With both of these given, the overrides also beat a file that names the node.
        name=name,
        namespace=given["namespace"],
        parameters=[params_file, overrides],
        remappings=[
            ("input", given["input"]),
            *([("boxes", given["boxes"])] if given["boxes"] else []),
            ("output", given["output"]),
            ("output/generated", f"{given['output']}/generated"),
        ],
        additional_env=dds.profile_variables(context.environment),
        output="screen",
        on_exit=_fail_with_the_build if overrides.get("build_only") else None,
    )
    if obstacle := dds.obstacle_to_profile(context.environment):
        return [LogInfo(msg=f"Not using pc_enhance's Fast DDS profile: {obstacle}"), node]
    return [node]


def _fail_with_the_build(event: Any, context: Any) -> None:
    # Only an exception makes `ros2 launch` exit with a failure.
    if event.returncode:
        raise PcEnhanceError("the engine was not built")

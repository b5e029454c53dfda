"""The environment variables that tune DDS for big clouds, or keep it on this computer.

The launch file imports this in the system's Python, so it uses the standard library alone.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from pc_enhance.errors import ConfigError

#: Fast DDS 3 reads the first. The versions in Humble and Jazzy read the second.
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
#: Files that Fast DDS loads unasked from the working directory.
DEFAULT_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
USER_TUNING = (
    *PROFILE_VARIABLES,
    "FASTDDS_BUILTIN_TRANSPORTS",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
)
#: Settings that could lead off this computer.
OUTWARD = (
    *USER_TUNING,
    "FASTDDS_ENVIRONMENT_FILE",
    "CYCLONEDDS_URI",
    "ROS_STATIC_PEERS",
    "ROS_LOCALHOST_ONLY",
)
SHARED_MEMORY = "/dev/shm"
#: The profile's segment, and as much again for other processes.
ROOM_NEEDED = 128 << 20


def config_file(name: str) -> Path:
    """A file of config/, in a checkout or under the prefix of a pip or colcon install."""
    package = Path(__file__).parents[1]
    installed = [prefix / "share" / package.name for prefix in package.parents]
    for folder in [package.resolve().parent, *installed]:
        if (path := folder / "config" / name).is_file():
            return path
    raise ConfigError(f"config/{name} is not installed: reinstall {package.name}")


def obstacle_to_profile(environment: Mapping[str, str]) -> str | None:
    """Why the shipped Fast DDS profile must not be set, if there is a reason."""
    middleware = environment.get("RMW_IMPLEMENTATION", "")
    if middleware and "fastrtps" not in middleware:
        return f"the middleware is {middleware}"
    for name in USER_TUNING:
        if environment.get(name):
            return f"{name} is set"
    for name in DEFAULT_PROFILES:
        if Path(name).exists():
            return f"the working directory has {name}"
    free = shutil.disk_usage(SHARED_MEMORY).free if Path(SHARED_MEMORY).is_dir() else 0
    if free < ROOM_NEEDED:
        return (
            f"{SHARED_MEMORY} has {free >> 20} MiB free of the {ROOM_NEEDED >> 20} needed "
            "(in Docker, use --ipc=host or --shm-size)"
        )
    return None


def profile_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to `environment` to use the shipped profile: nothing, given an obstacle."""
    if obstacle_to_profile(environment):
        return {}
    reach = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    local = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        reach == "LOCALHOST" and not _predates_discovery_range(environment)
    )
    profile = config_file("fastdds_localhost.xml" if local else "fastdds.xml")
    return dict.fromkeys(PROFILE_VARIABLES, str(profile))


def loopback_only(environment: Mapping[str, str]) -> dict[str, str]:
    """A copy of `environment` in which ROS looks for peers on this computer alone."""
    confined = {name: value for name, value in environment.items() if name not in OUTWARD}
    # Other middleware, such as Zenoh, does not heed the variables below.
    if confined.get("RMW_IMPLEMENTATION") != "rmw_cyclonedds_cpp":
        confined.pop("RMW_IMPLEMENTATION", None)
    confined["SKIP_DEFAULT_XML_FILE"] = "1"
    confined["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if _predates_discovery_range(environment):
        confined["ROS_LOCALHOST_ONLY"] = "1"
    return confined


def _predates_discovery_range(environment: Mapping[str, str]) -> bool:
    return environment.get("ROS_DISTRO") == "humble"

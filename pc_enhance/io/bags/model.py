"""What every bag, and anything played or written as one, looks like."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
METADATA = "metadata.yaml"
TF_TYPE = "tf2_msgs/msg/TFMessage"
#: ROS 2's, by their files' extension.
STORAGES = {".mcap": "mcap", ".db3": "sqlite3"}
BAG_SUFFIXES = (".bag", *STORAGES)


class Topic(NamedTuple):
    name: str
    type: str
    size: int
    #: The type's definition and hash, where the bag has them.
    definition: str = ""
    digest: str = ""
    #: The publishers' QoS profiles, as rosbags gives them.
    qos: tuple[Any, ...] = ()


class Message(NamedTuple):
    topic: str
    #: When it was recorded.
    time_ns: int
    #: Serialized as in ROS 2, whatever the bag.
    data: bytes | memoryview


class Recording(Protocol):
    path: Path
    topics: dict[str, Topic]
    #: "mcap" or "sqlite3": the storage that suits a copy.
    storage: str

    def messages(self, topics: Collection[str] | None = None) -> Iterator[Message]:
        """Of `topics`, or of all, in order of time."""


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in BAG_SUFFIXES
    return (path / METADATA).is_file() and any(
        suffix in STORAGES for file in path.iterdir() for suffix in file.suffixes
    )

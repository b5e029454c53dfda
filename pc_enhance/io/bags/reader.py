"""Reading any bag as a stream of ROS 2 messages."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mcap.reader import make_reader
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import ConnectionExtRosbag1

from pc_enhance.errors import CloudError
from pc_enhance.io.bags.model import Message, Topic
from pc_enhance.io.bags.ros1 import Converter, Ros1Mcap, as_ros2
from pc_enhance.io.blame import blaming, parsing

_MCAP_MAGIC = b"\x89MCAP0\r\n"


class UriPath(type(Path())):  # type: ignore[misc]
    """rosbags formats paths into SQLite URIs, where #, ? and % must be escaped."""

    def __format__(self, spec: str) -> str:
        return quote(str(self))


class Bag(ExitStack):
    """A .bag, .mcap or .db3 file, or a ROS 2 bag's folder. Close it, or use it in `with`."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.topics: dict[str, Topic] = {}
        self._routes: dict[int, tuple[str, Converter | None]] = {}
        with blaming(path), parsing("bag"), ExitStack() as opening:
            self._reader = self._open(opening)
            for connection in self._reader.connections:
                self._add(connection)
            self.end_ns: int = self._reader.end_time
            self.push(opening.pop_all())

    def _open(self, stack: ExitStack) -> Any:
        path, suffix = self.path, self.path.suffix.lower()
        path.stat()
        is_mcap = any(path.glob("*.mcap*")) if path.is_dir() else suffix == ".mcap"
        self.storage = "mcap" if is_mcap else "sqlite3"
        if path.is_file() and suffix == ".bag":
            return stack.enter_context(rosbag1.Reader(path))
        if path.is_file() and is_mcap:
            file = stack.enter_context(path.open("rb"))
            file.seek(max(0, path.stat().st_size - len(_MCAP_MAGIC)))
            if file.read() != _MCAP_MAGIC:
                raise CloudError("is cut short, or not MCAP: `mcap recover` saves what it holds")
            file.seek(0)
            if make_reader(file).get_header().profile == "ros1":
                file.seek(0)
                return Ros1Mcap(file)
        return stack.enter_context(rosbag2.Reader(UriPath(path)))

    def _add(self, connection: Any) -> None:
        """Several publishers may share a topic."""
        convert = None
        if isinstance(connection.ext, ConnectionExtRosbag1):
            topic, convert = as_ros2(connection)
        elif connection.ext.serialization_format != "cdr":
            raise CloudError(
                f"{connection.topic} is in {connection.ext.serialization_format}, not CDR"
            )
        else:
            described = connection.msgdef.data, connection.digest
            qos = tuple(connection.ext.offered_qos_profiles)
            topic = Topic(
                connection.topic, connection.msgtype, connection.msgcount, *described, qos
            )
        if earlier := self.topics.get(topic.name):
            if earlier.type != topic.type:
                raise CloudError(f"{topic.name} has two types: {earlier.type} and {topic.type}")
            qos = earlier.qos + tuple(one for one in topic.qos if one not in earlier.qos)
            topic = topic._replace(size=earlier.size + topic.size, qos=qos)
        self.topics[topic.name] = topic
        self._routes[connection.id] = topic.name, convert

    def messages(
        self, topics: Collection[str] | None = None, start_ns: int | None = None
    ) -> Iterator[Message]:
        """Of `topics`, or of all, in order of time."""
        names = self.topics.keys() if topics is None else topics
        wanted = [c for c in self._reader.connections if self._routes[c.id][0] in names]
        count, expected = 0, sum(connection.msgcount for connection in wanted)
        with blaming(self.path), parsing("bag"):
            for connection, time_ns, data in (
                self._reader.messages(wanted, start_ns) if wanted else ()
            ):
                name, convert = self._routes[connection.id]
                count += 1
                yield Message(name, time_ns, convert(data) if convert else data)
            if start_ns is None and count < expected:
                raise CloudError(
                    f"only {count:,} of the {expected:,} messages that it lists can be read: "
                    "`ros2 bag reindex` mends a bag's metadata"
                )

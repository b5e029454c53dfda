"""ROS 1 messages as ROS 2 messages, and ROS 1 recordings in MCAP files."""

import io
from collections.abc import Callable, Collection, Iterator
from contextlib import redirect_stdout
from typing import Any, BinaryIO

from mcap.reader import make_reader
from rosbags.convert.converter import STATIC_MSGTYPE_RENAMES, generate_message_converter
from rosbags.interfaces import (
    Connection,
    ConnectionExtRosbag1,
    MessageDefinition,
    MessageDefinitionFormat,
)
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.msg import normalize_msgtype

from pc_enhance.errors import CloudError
from pc_enhance.io.bags.model import Topic
from pc_enhance.io.bags.types import LATCHED, standard_types

Converter = Callable[[bytes | memoryview], bytes | memoryview]


def as_ros2(connection: Connection) -> tuple[Topic, Converter]:
    """A standard type takes ROS 2's definition, as its subscribers expect. Others keep theirs."""
    own = get_types_from_msg(connection.msgdef.data, connection.msgtype)
    name = STATIC_MSGTYPE_RENAMES.get(connection.msgtype, connection.msgtype)
    old, new = get_typestore(Stores.EMPTY), standard_types()
    old.register(own)
    if name not in new.fielddefs:
        new = get_typestore(Stores.ROS2_JAZZY)
        new.register({key: fields for key, fields in own.items() if key not in new.fielddefs})
    with redirect_stdout(io.StringIO()):
        convert = generate_message_converter(
            old, new, connection.msgtype, name, {}, src_is2=False, dst_is2=True
        )
    topic = Topic(
        "/" + connection.topic.lstrip("/"),
        name,
        connection.msgcount,
        new.generate_msgdef(name, ros_version=2)[0],
        new.hash_rihs01(name),
        LATCHED if getattr(connection.ext, "latching", 0) else (),
    )
    return topic, convert


class Ros1Mcap:
    """Has what is needed of rosbags' readers, which refuse this profile."""

    def __init__(self, file: BinaryIO) -> None:
        self._reader = make_reader(file)
        summary = self._reader.get_summary()
        if not summary or not summary.statistics:
            raise CloudError("has no index: `mcap recover` writes one")
        self.end_time = summary.statistics.message_end_time
        self._connections = {
            key: Connection(
                key,
                channel.topic,
                normalize_msgtype(summary.schemas[channel.schema_id].name),
                MessageDefinition(
                    MessageDefinitionFormat.MSG, summary.schemas[channel.schema_id].data.decode()
                ),
                "",
                summary.statistics.channel_message_counts.get(key, 0),
                ConnectionExtRosbag1(None, channel.metadata.get("latching") in ("1", "true")),
                self,
            )
            for key, channel in summary.channels.items()
        }
        self.connections = list(self._connections.values())

    def messages(
        self, connections: Collection[Connection], start: int | None
    ) -> Iterator[tuple[Any, int, bytes]]:
        topics = {connection.topic for connection in connections}
        for _, channel, message in self._reader.iter_messages(topics, start):
            yield self._connections[channel.id], message.log_time, message.data

"""Writing ROS 2 bags."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from pc_enhance.errors import CloudError
from pc_enhance.io.atomic import scratch_beside
from pc_enhance.io.bags.model import STORAGES, Message, Topic
from pc_enhance.io.bags.reader import UriPath
from pc_enhance.io.bags.types import standard_types
from pc_enhance.io.blame import blaming

#: Humble's player cannot parse the QoS profiles of version 9. Later ones read both.
_VERSION: Final = 8
#: rosbags wants a hash, and bags from before Iron have none. The player does not check it.
_NO_DIGEST = "RIHS01_" + "0" * 64


def write_bag(
    path: Path, storage: str, topics: Iterable[Topic], messages: Iterable[Message]
) -> None:
    """A bag's folder, or the bare file if `path` ends in .mcap or .db3. Replaces what is there."""
    with scratch_beside(path) as scratch:
        folder = scratch / "new" / path.stem
        writer = Writer(folder, version=_VERSION, storage_plugin=StoragePlugin[storage.upper()])
        writer.path = UriPath(folder)
        try:
            with writer:
                connections = {topic.name: _add(writer, topic) for topic in topics}
                for name, time_ns, data in messages:
                    writer.write(connections[name], time_ns, data)
        except (OSError, sqlite3.Error) as error:  # `messages` names its own file when it fails.
            raise CloudError(f"{path}: cannot be written: {error}") from None
        with blaming(path):
            if path.suffix.lower() in STORAGES:
                next(folder.glob(f"*{path.suffix.lower()}")).replace(path)
            else:
                if path.exists():
                    path.rename(scratch / "old")
                folder.rename(path)


def _add(writer: Writer, topic: Topic) -> Connection:
    definition, digest, types = topic.definition, topic.digest, standard_types()
    if not definition and topic.type in types.fielddefs:
        definition = types.generate_msgdef(topic.type, ros_version=2)[0]
        digest = types.hash_rihs01(topic.type)
    return writer.add_connection(
        topic.name,
        topic.type,
        msgdef=definition,
        rihs01=digest or _NO_DIGEST,
        offered_qos_profiles=topic.qos,
    )

"""Writing ROS 2 bags."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer

from pc_enhance.errors import CloudError
from pc_enhance.io.atomic import scratch_beside
from pc_enhance.io.bags.model import METADATA, STORAGES, Message, Topic
from pc_enhance.io.bags.reader import UriPath
from pc_enhance.io.bags.types import standard_types
from pc_enhance.io.blame import blaming
from pc_enhance.io.files import visible

#: Humble's player cannot parse the QoS profiles of version 9. Later ones read both.
_VERSION: Final = 8


class _QuickSqlite(Sqlite3Writer):
    # Large pages suit clouds, and a file that is not finished is thrown away, not rolled back.
    SQLITE_SCHEMA = (
        "PRAGMA page_size = 65536; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;"
        + Sqlite3Writer.SQLITE_SCHEMA
    )


class _NoDigest(str):
    """Empty, but true: rosbags insists on a hash, and many bags have none to carry over."""

    def __bool__(self) -> bool:
        return True


def write_bag(
    path: Path, storage: str, topics: Iterable[Topic], messages: Iterable[Message]
) -> None:
    """A bag's folder, or the bare file if `path` ends in .mcap or .db3. Replaces what is there."""
    # A folder that exists is filled, not replaced: it may be a mount, or someone's working folder.
    with scratch_beside(path / METADATA if path.is_dir() else path) as scratch:
        folder = scratch / path.resolve().stem
        writer = Writer(folder, version=_VERSION, storage_plugin=StoragePlugin[storage.upper()])
        writer.path = UriPath(folder)
        writer.STORAGE_PLUGINS = {**Writer.STORAGE_PLUGINS, StoragePlugin.SQLITE3: _QuickSqlite}
        try:
            with writer:
                connections = {topic.name: _add(writer, topic) for topic in topics}
                for name, time_ns, data in messages:
                    writer.write(connections[name], time_ns, data)
        except (OSError, sqlite3.Error) as error:  # `messages` names its own file when it fails.
            raise CloudError(f"{path}: cannot be written: {error}") from None
        with blaming(path):
            _move_into_place(folder, path)


def _move_into_place(folder: Path, path: Path) -> None:
    (data,) = (file for file in folder.iterdir() if file.name != METADATA)
    if path.is_dir():
        for old in visible(path):
            old.unlink()
        for file in (data, folder / METADATA):
            file.rename(path / file.name)
    else:
        (data if path.suffix.lower() in STORAGES else folder).replace(path)


def _add(writer: Writer, topic: Topic) -> Connection:
    definition, digest, types = topic.definition, topic.digest, standard_types()
    if not definition and topic.type in types.fielddefs:
        definition = types.generate_msgdef(topic.type, ros_version=2)[0]
        digest = types.hash_rihs01(topic.type)
    connection = writer.add_connection(
        topic.name,
        topic.type,
        msgdef=definition,
        rihs01=digest or _NoDigest(),
        offered_qos_profiles=topic.qos,
    )
    writer.connections[-1] = connection._replace(digest=digest)
    return writer.connections[-1]

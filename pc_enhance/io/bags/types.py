"""ROS 2's standard message types, and serializing them."""

from functools import cache
from typing import Any

from rosbags.convert.converter import LATCH, default_message
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

#: The QoS of a topic whose last message reaches late subscribers too.
LATCHED = tuple(LATCH)


@cache
def standard_types() -> Typestore:
    """Jazzy's. Those that are decoded here are the same from Humble on."""
    return get_typestore(Stores.ROS2_JAZZY)


def build(type_name: str, /, *values: Any, **fields: Any) -> Any:
    """`type_name` is as in "std_msgs/Header"."""
    return standard_types().types[type_name.replace("/", "/msg/")](*values, **fields)


def blank(type_name: str) -> Any:
    return default_message(standard_types(), type_name.replace("/", "/msg/"))


def header(stamp_ns: int, frame_id: str) -> Any:
    stamp = build("builtin_interfaces/Time", *divmod(stamp_ns, 10**9))
    return build("std_msgs/Header", stamp, frame_id)


def serialize(message: Any) -> memoryview:
    return standard_types().serialize_cdr(message, message.__msgtype__)

"""PointCloud2 fields and bytes as a numpy view, and back.

Messages are duck-typed, so that rclpy's and a bag reader's classes both serve.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from pc_enhance.cloud.records import AXES, as_records
from pc_enhance.errors import CloudError

#: PointField's datatype constants. The last three are newer than some ROS distributions.
DATATYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8", "b1"], 1))


class CloudMessage(Protocol):
    height: int
    width: int
    fields: Sequence[Any]
    is_bigendian: bool
    point_step: int
    row_step: int
    data: Any


class Field(NamedTuple):
    """A PointField, whose `count` is called `length` here because tuples have a `count`."""

    name: str
    offset: int
    datatype: int
    length: int


def view(message: CloudMessage) -> np.ndarray:
    """The points, read-only and without a copy: shape (N,), or (height, width) when organized."""
    dtype = point_dtype(message)
    if message.width * message.height == 0:
        return np.empty(0, dtype)
    points: np.ndarray = np.ndarray(
        (message.height, message.width),
        dtype,
        buffer=message.data,
        strides=(row_stride(message), message.point_step),
    )
    points.flags.writeable = False
    return points[0] if message.height == 1 else points


def point_dtype(message: CloudMessage) -> np.dtype:
    """One point's layout. A field that cannot be read counts as padding, so its bytes survive."""
    if message.point_step > np.iinfo(np.int32).max:
        raise CloudError(f"point_step {message.point_step} is too large")
    order = ">" if message.is_bigendian else "<"
    readable: dict[str, tuple[np.dtype, int]] = {}
    for field in message.fields:
        if not field.name or field.name in readable or field.datatype not in DATATYPES:
            continue
        # PCL reads a count of 0 as 1, and some drivers rely on that.
        shape = (field.count,) if field.count > 1 else ()
        scalar = np.dtype(order + DATATYPES[field.datatype])
        if field.offset + scalar.itemsize * max(field.count, 1) <= message.point_step:
            readable[field.name] = np.dtype((scalar, shape)), field.offset
    for axis in AXES:
        if axis not in readable or readable[axis][0].kind != "f":
            raise CloudError(_axis_problem(message, axis))
    return np.dtype(
        {
            "names": list(readable),
            "formats": [dtype for dtype, _ in readable.values()],
            "offsets": [offset for _, offset in readable.values()],
            "itemsize": message.point_step,
        }
    )


def _axis_problem(message: CloudMessage, axis: str) -> str:
    field = next((field for field in message.fields if field.name == axis), None)
    if field is None:
        return f"the cloud has no field {axis!r}: it has {[f.name for f in message.fields]}"
    return (
        f"field {axis!r} must be one float within point_step {message.point_step}: it has "
        f"datatype {field.datatype}, count {field.count} and offset {field.offset}"
    )


def row_stride(message: CloudMessage) -> int:
    """Bytes from row to row: `row_step`, unless the size of the data shows that to be wrong."""
    size = memoryview(message.data).nbytes
    packed = message.width * message.point_step
    if size < message.height * packed:
        raise CloudError(
            f"the data is too short: {size} bytes for {message.height} x {message.width} points "
            f"of {message.point_step} bytes"
        )
    if message.row_step >= packed and size >= message.height * message.row_step:
        return message.row_step
    if message.height <= 1 or size == message.height * packed:
        return packed
    if message.row_step >= packed and size >= (message.height - 1) * message.row_step + packed:
        return message.row_step  # The last row lacks its padding.
    raise CloudError(
        f"row_step {message.row_step} does not fit {size} bytes in {message.height} rows of "
        f"{message.width} points of {message.point_step} bytes"
    )


def structured(points: np.ndarray) -> np.ndarray:
    """A cloud as one row of structured records. A float array's columns are given names."""
    records = as_records(points)
    if records.dtype.names:
        return records
    names = [*AXES, "intensity", *(f"column_{i}" for i in range(4, records.shape[1]))]
    return records.view([(name, records.dtype) for name in names[: records.shape[1]]])[:, 0]


def describe(dtype: np.dtype) -> tuple[list[Field], bool]:
    """The `fields` and `is_bigendian` of a message whose points have this structured dtype."""
    datatypes = {code: datatype for datatype, code in DATATYPES.items()}
    fields, orders = [], set()
    for name, (field, offset, *_) in (dtype.fields or {}).items():
        order, code = field.base.str[0], field.base.str[1:]
        if code not in datatypes:
            raise CloudError(f"field {name!r} is {field.base}, which PointCloud2 cannot hold")
        fields.append(Field(name, offset, datatypes[code], field.itemsize // field.base.itemsize))
        orders.add(order)
    if {"<", ">"} <= orders:
        raise CloudError("the fields differ in byte order, which PointCloud2 cannot hold")
    return fields, ">" in orders

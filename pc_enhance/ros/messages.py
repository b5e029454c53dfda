"""Building PointCloud2 messages from point records."""

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from pc_enhance.cloud.layout import describe, structured
from pc_enhance.cloud.records import grid_shape, has_return, raw_bytes


def message_like(
    original: PointCloud2, records: np.ndarray, converted: bool = False
) -> PointCloud2:
    """Finite `records`, under the header of `original`.

    Unless they are `converted`, its fields are listed exactly, and then any that they add.
    """
    message = PointCloud2(header=original.header, is_dense=True)
    if converted:
        message.fields, message.is_bigendian = _fields(records.dtype)
    else:
        message.fields, message.is_bigendian = list(original.fields), original.is_bigendian
        own = (records.dtype.fields or {}).items()
        if added := [name for name, (_, offset, *_) in own if offset >= original.point_step]:
            # A field of the same name is one that could not be read.
            kept = [field for field in original.fields if field.name not in added]
            message.fields = kept + _fields(records.dtype[added])[0]
    return _fill(message, records, (1, len(records)))


def to_message(points: np.ndarray, frame_id: str = "lidar") -> PointCloud2:
    """Any cloud that `Upsampler` takes, as a driver would publish it."""
    records = structured(points)
    message = PointCloud2(is_dense=bool(has_return(records).all()))
    message.fields, message.is_bigendian = _fields(records.dtype)
    message.header.frame_id = frame_id
    return _fill(message, records, grid_shape(points) or (1, len(records)))


def _fields(dtype: np.dtype) -> tuple[list[PointField], bool]:
    fields, is_bigendian = describe(dtype)
    return [
        PointField(name=name, offset=offset, datatype=datatype, count=count)
        for name, offset, datatype, count in fields
    ], is_bigendian


def _fill(message: PointCloud2, records: np.ndarray, shape: tuple[int, int]) -> PointCloud2:
    message.height, message.width = shape
    message.point_step = records.dtype.itemsize
    message.row_step = message.width * message.point_step
    # Assigning to `data` would convert or check one byte at a time.
    message.data.frombytes(raw_bytes(records).reshape(-1).data)
    return message

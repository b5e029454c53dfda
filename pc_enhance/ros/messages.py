"""Building PointCloud2 messages from point records."""

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from pc_enhance.cloud.layout import describe, structured
from pc_enhance.cloud.records import grid_shape, has_return, raw_bytes


def message_like(original: PointCloud2, records: np.ndarray) -> PointCloud2:
    """Finite `records`, under the header and the exact layout of `original`."""
    message = PointCloud2(
        header=original.header,
        fields=original.fields,
        is_bigendian=original.is_bigendian,
        is_dense=True,
    )
    return _fill(message, records, (1, len(records)))


def to_message(points: np.ndarray, frame_id: str = "lidar") -> PointCloud2:
    """Any cloud that `Upsampler` takes, as a driver would publish it."""
    records = structured(points)
    fields, is_bigendian = describe(records.dtype)
    message = PointCloud2(
        fields=[
            PointField(name=name, offset=offset, datatype=datatype, count=count)
            for name, offset, datatype, count in fields
        ],
        is_bigendian=is_bigendian,
        is_dense=bool(has_return(records).all()),
    )
    message.header.frame_id = frame_id
    return _fill(message, records, grid_shape(points) or (1, len(records)))


def _fill(message: PointCloud2, records: np.ndarray, shape: tuple[int, int]) -> PointCloud2:
    message.height, message.width = shape
    message.point_step = records.dtype.itemsize
    message.row_step = message.width * message.point_step
    # Assigning to `data` would convert or check one byte at a time.
    message.data.frombytes(raw_bytes(records).reshape(-1).data)
    return message

"""The PointCloud2 topics and messages of a bag."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pc_enhance.cloud.layout import describe, structured
from pc_enhance.cloud.records import grid_shape, has_return, raw_bytes
from pc_enhance.errors import CloudError
from pc_enhance.io.bags.model import CLOUD_TYPE, Recording
from pc_enhance.io.bags.types import build, standard_types
from pc_enhance.io.blame import blaming, parsing
from pc_enhance.io.fields import colour_packed, columns_of, numeric, record
from pc_enhance.io.limits import check_size


def cloud_topics(recording: Recording, asked: Sequence[str] = ()) -> list[str]:
    """Those asked for, or else the only one."""
    topics = recording.topics.values()
    clouds = {t.name: t.size for t in topics if t.type == CLOUD_TYPE and t.size}
    listed = ", ".join(f"{name} ({size:,} clouds)" for name, size in clouds.items())
    with blaming(recording.path):
        if not clouds:
            held = ", ".join(f"{t.name} ({t.type})" for t in topics if t.size) or "no messages"
            raise CloudError(f"has no PointCloud2 messages; it holds {held}")
        if not asked and len(clouds) > 1:
            raise CloudError(f"has several cloud topics; choose with --topic: {listed}")
        by_bare_name = {name.lstrip("/"): name for name in clouds}
        if wrong := [name for name in asked if name.lstrip("/") not in by_bare_name]:
            raise CloudError(f"has no clouds on {wrong[0]}; --topic takes {listed}")
    return [by_bare_name[name.lstrip("/")] for name in asked] or list(clouds)


def decode_cloud(data: bytes | memoryview) -> Any:
    """The message's `data` is a view of `data`."""
    check_size(len(data))
    with parsing("PointCloud2"):
        return standard_types().deserialize_cdr(data, CLOUD_TYPE)


def cloud_like(original: Any, records: np.ndarray) -> Any:
    """Finite `records`, under the header and the exact layout of `original`."""
    layout = original.fields, original.is_bigendian
    return _message(original.header, records, (1, len(records)), *layout, is_dense=True)


def cloud_message(points: np.ndarray, header: Any) -> Any:
    """A file's cloud, with every numeric field."""
    records = structured(points)
    columns = columns_of(records)
    fitted = colour_packed(numeric(columns, "PointCloud2"))
    if fitted.keys() != columns.keys() or not records.dtype.isnative:
        records = record(fitted)
    described, is_bigendian = describe(records.dtype)
    fields = [build("sensor_msgs/PointField", *field) for field in described]
    shape = grid_shape(points) or (1, len(records))
    return _message(header, records, shape, fields, is_bigendian, bool(has_return(records).all()))


def _message(
    header: Any,
    records: np.ndarray,
    shape: tuple[int, int],
    fields: list[Any],
    is_bigendian: bool,
    is_dense: bool,
) -> Any:
    step, data = records.dtype.itemsize, raw_bytes(records).reshape(-1)
    values = (*shape, fields, is_bigendian, step, step * shape[1], data, is_dense)
    return build("sensor_msgs/PointCloud2", header, *values)

"""Messages as drivers send them, and as they go wrong. Each comes with its right output."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from sensor_msgs.msg import PointCloud2, PointField

from pc_enhance.cloud import autoware
from pc_enhance.cloud.records import AXES
from pc_enhance.ros.messages import to_message


def _layout(size: int, axis: str = "<f4", **fields: tuple[str, int]) -> np.dtype:
    width = np.dtype(axis).itemsize
    every = {name: (axis, width * i) for i, name in enumerate(AXES)} | fields
    formats, offsets = map(list, zip(*every.values(), strict=True))
    return np.dtype({"names": [*every], "formats": formats, "offsets": offsets, "itemsize": size})


DRIVERS = {
    "ouster": _layout(
        48, intensity=("<f4", 16), t=("<u4", 20), reflectivity=("<u2", 24), ring=("<u2", 26)
    ),
    "velodyne": _layout(22, intensity=("<f4", 12), ring=("<u2", 16), time=("<f4", 18)),
    "hesai": _layout(26, intensity=("<f4", 12), ring=("<u2", 16), timestamp=("<f8", 18)),
    "livox": _layout(26, intensity=("<f4", 12), line=("u1", 17), timestamp=("<f8", 18)),
    "realsense": _layout(20, rgb=("<f4", 16)),
    "kitti2bag": _layout(16, i=("<f4", 12)),
    "autoware": autoware.XYZIRCAEDT,
    "float64": _layout(28, "<f8", intensity=("<f4", 24)),
    "big-endian": _layout(20, ">f4", intensity=(">u2", 12), ring=(">u2", 16)),
}


class Case(NamedTuple):
    message: PointCloud2
    #: The bytes that the output must begin with. None if the message cannot be read.
    measured: bytes | None
    label: str


def in_layout(scan: np.ndarray, dtype: np.dtype, rng: Generator) -> np.ndarray:
    """A simulated scan, with noise in the padding and in every field that it lacks."""
    points = rng.integers(0, 256, len(scan) * dtype.itemsize, np.uint8).view(dtype)
    for name in {*(dtype.names or ())} & {*(scan.dtype.names or ())}:
        points[name] = scan[name]
    return points


def plain(points: np.ndarray, label: str = "plain") -> Case:
    xyz = np.stack([points[axis] for axis in AXES])
    rows = points.view(np.uint8).reshape(len(points), points.dtype.itemsize)
    return Case(to_message(points), rows[np.isfinite(xyz).all(0) & xyz.any(0)].tobytes(), label)


def odd(scan: np.ndarray, rng: Generator) -> Case:
    """Any driver's layout, with one oddity in its points, and perhaps in the message."""
    driver, points_odd, message_odd = (str(rng.choice([*d])) for d in (DRIVERS, _POINTS, _MESSAGES))
    with np.errstate(all="ignore"):
        points = _POINTS[points_odd](in_layout(scan, DRIVERS[driver], rng), rng)
        case = plain(points, f"{driver}, {points_odd}, {message_odd}")
    change, is_readable = _MESSAGES[message_odd]
    change(case.message)
    return case if is_readable else case._replace(measured=None)


def _moved(change: Callable[[np.ndarray, Generator], Any]) -> Callable[..., np.ndarray]:
    def apply(points: np.ndarray, rng: Generator) -> np.ndarray:
        xyz = np.stack([points[axis] for axis in AXES], 1)
        for axis, values in zip(AXES, change(xyz, rng).T, strict=True):
            points[axis] = values
        return points

    return apply


def _no_returns(xyz: np.ndarray, rng: Generator) -> np.ndarray:
    marks = rng.choice([np.nan, np.inf, -np.inf, 0], (len(xyz), 1))
    return np.where(rng.random((len(xyz), 1)) < rng.choice([0.01, 0.5, 1]), marks, xyz)


_POINTS: dict[str, Callable[[np.ndarray, Generator], np.ndarray]] = {
    "whole": lambda points, _: points,
    "few": lambda points, rng: points[: rng.choice([0, 1, 5])],
    "noise": lambda p, rng: rng.integers(0, 256, p.nbytes, np.uint8).view(p.dtype),
    "no returns": _moved(_no_returns),
    "all equal": _moved(lambda xyz, _: xyz * 0 + 1),
    "flat": _moved(lambda xyz, _: xyz * [1, 1, 0]),
    "millimetres": _moved(lambda xyz, _: xyz * 1000),
    "far away": _moved(lambda xyz, _: xyz + 40_000),
    "shuffled": _moved(lambda xyz, rng: rng.permutation(xyz)),
}


def _pad_rows(message: PointCloud2) -> None:
    if message.width and message.width % 4 == 0:
        rows = np.pad(np.frombuffer(bytes(message.data), np.uint8).reshape(4, -1), [(0, 0), (0, 6)])
        message.height, message.width, message.row_step = 4, message.width // 4, rows.shape[1]
        message.data = type(message.data)("B", rows.tobytes())


def _set(name: str, value: Callable[[Any], Any]) -> Callable[[PointCloud2], None]:
    return lambda message: setattr(message, name, value(message))


_STRANGE = PointField(name="strange", offset=2**31, datatype=99, count=2**31)
#: Each change, and whether the message can still be read.
_MESSAGES: dict[str, tuple[Callable[[PointCloud2], object], bool]] = {
    "as it is": (lambda _: None, True),
    "padded rows": (_pad_rows, True),
    "no row_step": (_set("row_step", lambda _: 0), True),
    "wrong is_dense": (_set("is_dense", lambda message: not message.is_dense), True),
    "fields reversed": (lambda message: message.fields.reverse(), True),
    "unknown field": (lambda message: message.fields.append(_STRANGE), True),
    "field twice": (lambda message: message.fields.append(message.fields[-1]), True),
    "data left over": (lambda message: message.data.extend(b"\xff" * 7), True),
    "data too short": (_set("width", lambda message: message.width + 1), False),
    "absurd width": (_set("width", lambda _: 2**32 - 1), False),
    "no point_step": (_set("point_step", lambda _: 0), False),
    "no z": (lambda message: message.fields.pop(2), False),
    "no fields": (lambda message: message.fields.clear(), False),
    "integer x": (lambda message: setattr(message.fields[0], "datatype", PointField.INT32), False),
}

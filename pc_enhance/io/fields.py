"""Fitting a cloud's fields to what a format can hold."""

import logging
import re
from collections.abc import Iterable
from functools import cache

import numpy as np

from pc_enhance.cloud.layout import structured

Columns = dict[str, np.ndarray]

#: Up to here, in metres, float32 keeps a tenth of a millimetre.
FLOAT32_REACH = 2048
_PACKED_COLOURS = ("rgb", "rgba")
_SHIFTS = {"red": 16, "green": 8, "blue": 0, "alpha": 24}
_log = logging.getLogger(__name__)


def columns_of(points: np.ndarray) -> Columns:
    """Views of the fields, under names without blanks."""
    records = structured(points)
    return {re.sub(r"\s+", "_", name): records[name] for name in records.dtype.names or ()}


def record(columns: Columns, source: np.ndarray | None = None) -> np.ndarray:
    """Little-endian records without padding: a view, if `source` holds the columns that way."""
    dtype = np.dtype([(n, c.dtype.newbyteorder("<"), c.shape[1:]) for n, c in columns.items()])
    if source is not None and (held := structured(source)).itemsize == dtype.itemsize:
        view = held.view(np.dtype((np.void, dtype.itemsize))).view(dtype)
        if all(view[n].__array_interface__ == c.__array_interface__ for n, c in columns.items()):
            return view
    first = next(iter(columns.values()))
    records = np.empty(len(first), dtype)
    for name, column in columns.items():
        records[name] = column
    return records


def flattened(columns: Columns) -> Columns:
    """A field with several values becomes NAME_0, NAME_1 and so on."""
    flat = {}
    for name, column in columns.items():
        if column.ndim == 1:
            flat[name] = column
        else:
            parts = column.reshape(len(column), int(np.prod(column.shape[1:]))).T
            flat.update({f"{name}_{index}": part for index, part in enumerate(parts)})
    return flat


def numeric(columns: Columns, format_name: str) -> Columns:
    """Without the fields that hold no numbers, and with truth values as bytes."""
    report_left_out(format_name, (n for n, c in columns.items() if c.dtype.kind not in "uifb"))
    wider = {"b1": "u1", "f2": "f4"}
    for name in columns.keys() & set(_PACKED_COLOURS):
        if columns[name].dtype == np.float64:  # from text, which spells the bits either way
            is_whole = (columns[name] == np.round(columns[name])).all()
            columns = columns | {name: columns[name].astype("u4" if is_whole else "f4")}
    return {
        name: column.astype(wider.get(column.dtype.str[1:], column.dtype), copy=False)
        for name, column in columns.items()
        if column.dtype.kind in "uifb"
    }


def colour_as_integer(columns: Columns) -> Columns:
    """Colour packed in a float may spell NaN, which text would not keep."""
    return {
        name: column.view(column.dtype.str[0] + "u4") if _is_packed(name, column) else column
        for name, column in columns.items()
    }


def colour_as_channels(columns: Columns) -> Columns:
    """PCL's and ROS's `rgb` or `rgba` as PLY's red, green, blue and alpha."""
    name = next((name for name, column in columns.items() if _is_packed(name, column)), None)
    if name is None or columns.keys() & _SHIFTS.keys():
        return columns
    bits = colour_as_integer(columns)[name]
    channels = {c: (bits >> _SHIFTS[c]).astype("u1") for c in list(_SHIFTS)[: len(name)]}
    return {key: column for key, column in columns.items() if key != name} | channels


def colour_packed(columns: Columns) -> Columns:
    """The reverse of `colour_as_channels`."""
    channels = [c for c in _SHIFTS if c in columns and columns[c].dtype == np.uint8]
    if channels[:3] != list(_SHIFTS)[:3] or columns.keys() & set(_PACKED_COLOURS):
        return columns
    bits = np.bitwise_or.reduce([columns[c].astype("u4") << _SHIFTS[c] for c in channels])
    packed = {"rgba": bits} if "alpha" in channels else {"rgb": bits.view("f4")}
    return {name: column for name, column in columns.items() if name not in channels} | packed


def _is_packed(name: str, column: np.ndarray) -> bool:
    return name in _PACKED_COLOURS and column.ndim == 1 and column.dtype.str[1:] in ("f4", "u4")


def report_left_out(format_name: str, names: Iterable[str]) -> None:
    if listed := ", ".join(names):
        warn_once(f"{format_name} cannot hold these fields, so they are left out: {listed}")


@cache
def warn_once(message: str) -> None:
    _log.warning("%s", message)

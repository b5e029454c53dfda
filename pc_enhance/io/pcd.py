"""PCL's PCD files: ascii, binary and binary_compressed.

pypcd4 checks and writes the header. Its own reading of the data accepts a file that is cut short,
and shuffles a compressed field that has several values.
"""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import lzf
import numpy as np
from pypcd4 import Encoding, MetaData

from pc_enhance.cloud.records import grid_shape
from pc_enhance.errors import CloudError
from pc_enhance.io.blame import parsing
from pc_enhance.io.fields import (
    colour_as_integer,
    colour_packed,
    columns_of,
    numeric,
    record,
)
from pc_enhance.io.limits import MAX_FILE_BYTES, check_size
from pc_enhance.io.rows import read_records, write_rows

_PADDING = "_"
_SIZES = struct.Struct("<II")


def read_pcd(path: Path) -> np.ndarray:
    with path.open("rb") as file, parsing("PCD file"):
        header = _read_header(file)
        dtype = _dtype(header)
        check_size(header.points * dtype.itemsize)
        if not header.points:
            return np.empty(0, dtype)
        read = {Encoding.ASCII: _read_ascii, Encoding.BINARY: np.fromfile}
        points = read.get(header.data, _read_compressed)(file, dtype, header.points)  # type: ignore[operator]
    if len(points) != header.points:
        raise CloudError(f"holds {len(points):,} points, and its header says {header.points:,}")
    is_organized = header.height > 1 and header.height * header.width == header.points
    return points.reshape(header.height, header.width) if is_organized else points


def _read_header(file: BinaryIO) -> MetaData:
    entries: dict[str, Any] = {}
    while "data" not in entries:
        line = file.readline(65_536)
        if not line or b"\0" in line:
            raise CloudError("not a PCD file: its header has no DATA line")
        if words := line.decode("utf-8-sig", "replace").partition("#")[0].split():
            entries[words[0].lower()] = words[1:]
    if missing := [
        key.upper() for key in ("fields", "size", "type", "width") if key not in entries
    ]:
        raise CloudError(f"the PCD header has no {' or '.join(missing)} line")
    # Versions before 0.7 differ only in the lines that they lack.
    entries.pop("version", None)
    entries |= {
        key: entries[key][0] for key in entries.keys() & {"width", "height", "points", "data"}
    }
    entries.setdefault("count", [1] * len(entries["fields"]))
    entries.setdefault("points", int(entries["width"]) * int(entries.get("height", 1)))
    return MetaData(**entries)


def _dtype(header: MetaData) -> np.dtype:
    layout: Any = {"names": [], "formats": [], "offsets": [], "itemsize": 0}
    for name, size, kind, count in zip(
        header.fields, header.size, header.type, header.count, strict=True
    ):
        if name != _PADDING:
            layout["names"].append(name)
            layout["formats"].append((f"<{kind.lower()}{size}", (count,) if count > 1 else ()))
            layout["offsets"].append(layout["itemsize"])
        layout["itemsize"] += size * count
    return np.dtype(layout)


def _unpadded(dtype: np.dtype) -> np.dtype:
    """PCL writes padding only in the plain binary form."""
    return np.dtype([(name, dtype[name]) for name in dtype.names or ()])


def _read_ascii(file: BinaryIO, dtype: np.dtype, count: int) -> np.ndarray:
    return read_records(file, _unpadded(dtype))


def _read_compressed(file: BinaryIO, dtype: np.dtype, count: int) -> np.ndarray:
    points = np.empty(count, _unpadded(dtype))
    stored, size = _SIZES.unpack(file.read(_SIZES.size))
    if size != points.nbytes:
        raise CloudError(f"its data is {size:,} bytes, and its header says {points.nbytes:,}")
    compressed = file.read(min(stored, MAX_FILE_BYTES))
    if len(compressed) < stored:
        raise CloudError("is cut short")
    data = lzf.decompress(compressed, size)
    for name, (field, offset, *_) in (points.dtype.fields or {}).items():
        points[name] = np.frombuffer(data, field, count, offset * count)
    return points


def write_pcd(path: Path, points: np.ndarray, like: Path | None, encoding: str | None) -> None:
    """With the viewpoint and, by default, the encoding of the PCD file `like`."""
    kept: dict[str, Any] = {"data": Encoding.BINARY}
    if like:
        with like.open("rb") as original:
            kept = _read_header(original).model_dump(include={"data", "viewpoint"})
    form = kept["data"] = Encoding(encoding or kept["data"])
    columns = colour_packed(numeric(columns_of(points), "PCD"))
    records = record(colour_as_integer(columns) if form == Encoding.ASCII else columns, points)
    fields = [records.dtype[name] for name in columns]
    height, width = grid_shape(points) or (1, len(records))
    header = MetaData(
        fields=tuple(columns),
        size=tuple(field.base.itemsize for field in fields),
        type=tuple(field.base.kind.upper() for field in fields),  # type: ignore[misc]
        count=tuple(field.itemsize // field.base.itemsize for field in fields),
        points=len(records),
        width=width,
        height=height,
        **kept,
    )
    with path.open("wb") as file:
        file.write(header.compose_header().encode())
        if form == Encoding.ASCII:
            write_rows(file, columns_of(records))
        elif form == Encoding.BINARY:
            file.write(records.data)
        else:
            data = b"".join(records[name].tobytes() for name in columns)
            # Data that does not compress grows by one byte in 32.
            compressed = lzf.compress(data, len(data) * 17 // 16 + 16) if data else b""
            file.write(_SIZES.pack(len(compressed), len(data)) + compressed)

"""PLY files: every property of the vertices.

plyfile is under the GPL. trimesh cannot read PCL's binary files, and writes only float32.
"""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from pc_enhance.errors import CloudError
from pc_enhance.io.blame import parsing
from pc_enhance.io.fields import (
    colour_as_channels,
    columns_of,
    flattened,
    numeric,
    record,
    warn_once,
)
from pc_enhance.io.limits import check_size
from pc_enhance.io.rows import read_records, write_rows

#: A name, a count and the words of each property.
_Element = tuple[str, int, list[list[str]]]
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    "i1": "char",
    "u1": "uchar",
    "i2": "short",
    "u2": "ushort",
    "i4": "int",
    "u4": "uint",
    "f4": "float",
    "f8": "double",
}


def read_ply(path: Path) -> np.ndarray:
    with path.open("rb") as file, parsing("PLY file"):
        form, elements = _read_header(file)
        vertices = None
        for name, count, properties in elements:
            if count and any(kind == "list" for kind, *_ in properties):
                if vertices is None:
                    raise CloudError(
                        f"has a list in its {name} element, before or among the vertices"
                    )
                return vertices  # A mesh's faces follow.
            rows = _read_element(file, form, count, properties)
            vertices = rows if name == "vertex" else vertices
        if file.read(4096).strip():
            raise CloudError("holds more than its header describes")
    if vertices is None:
        raise CloudError("has no vertex element")
    return vertices


def has_faces(path: Path) -> bool:
    with path.open("rb") as file, parsing("PLY file"):
        return any(name == "face" and count for name, count, _ in _read_header(file)[1])


def _read_element(file: BinaryIO, form: str, count: int, properties: list[list[str]]) -> np.ndarray:
    dtype = np.dtype([(words[-1], _ORDERS[form] + _code(words[-2])) for words in properties])
    check_size(count * dtype.itemsize)
    if not count:
        return np.empty(0, dtype)
    rows = read_records(file, dtype, count) if form == "ascii" else np.fromfile(file, dtype, count)
    if len(rows) != count:
        raise CloudError(f"is cut short: it holds {len(rows):,} of {count:,} rows")
    return rows


def _read_header(file: BinaryIO) -> tuple[str, list[_Element]]:
    form = ""
    elements: list[_Element] = []
    if file.readline(8).strip() != b"ply":
        raise CloudError("not a PLY file: it does not begin with ply")
    while line := file.readline(65_536):
        match line.decode(errors="replace").split():
            case ["format", given, _]:
                form = given
            case ["element", name, count]:
                elements.append((name, int(count), []))
            case ["property", *words]:
                elements[-1][2].append(words)
            case ["end_header"] if form in _ORDERS:
                return form, elements
    raise CloudError("its PLY header has no known format, or no end")


def _code(kind: str) -> str:
    """Types also go by numpy's names, such as float32."""
    return (
        next((code for code, name in _TYPES.items() if name == kind), "") or np.dtype(kind).str[1:]
    )


def write_ply(path: Path, points: np.ndarray, as_text: bool) -> None:
    columns = flattened(colour_as_channels(numeric(columns_of(points), "PLY")))
    for name, column in columns.items():
        if column.dtype.str[1:] not in _TYPES:
            warn_once(f"PLY has no {column.dtype.name}, so {name} is rounded to a double")
            columns[name] = column.astype(np.float64)
    records = record(columns, points)
    header = [
        "ply",
        f"format {'ascii' if as_text else 'binary_little_endian'} 1.0",
        f"element vertex {len(records)}",
        *(f"property {_TYPES[column.dtype.str[1:]]} {name}" for name, column in columns.items()),
        "end_header\n",
    ]
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        if as_text:
            write_rows(file, columns)
        else:
            file.write(records.data)

"""PLY files: every property of the vertices."""

from pathlib import Path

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
from pc_enhance.io.text import as_lines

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
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file, parsing("PLY file"):
        loaded = load_ply(file, fix_texture=False, skip_materials=True)
        if "metadata" not in loaded:  # no vertices
            return np.empty((0, 3), np.float32)
        vertex = loaded["metadata"]["_ply_raw"]["vertex"]
        points = vertex["data"]
        if isinstance(points, dict):  # ascii
            points = record({name: points[name].reshape(-1) for name in vertex["properties"]})
    if len(points) != vertex["length"]:
        raise CloudError(f"holds {len(points):,} points, and its header says {vertex['length']:,}")
    return points


def write_ply(path: Path, points: np.ndarray, as_text: bool) -> None:
    """Not through trimesh, which would round the coordinates to float32."""
    columns = flattened(colour_as_channels(numeric(columns_of(points), "PLY")))
    for name, column in columns.items():
        if column.dtype.str[1:] not in _TYPES:
            warn_once(f"PLY has no {column.dtype.name}, so {name} is rounded to a double")
            columns[name] = column.astype(np.float64)
    records = record(columns)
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
            file.writelines(map(str.encode, as_lines(records)))
        else:
            records.tofile(file)

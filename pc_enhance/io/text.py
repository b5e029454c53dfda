"""Text point files: one point a line."""

from io import BytesIO
from pathlib import Path

import numpy as np

from pc_enhance.cloud.layout import structured
from pc_enhance.cloud.records import AXES, as_records
from pc_enhance.errors import CloudError
from pc_enhance.io.cells import is_comment
from pc_enhance.io.fields import colour_as_integer, columns_of, flattened, record
from pc_enhance.io.rows import read_columns, write_rows
from pc_enhance.io.table import Table, parse_table

_CONTENT = "x, y and z"


def read_text(path: Path) -> np.ndarray:
    """float64 columns, named if a header names x, y and z or a column holds words."""
    with path.open("rb") as file:
        return _points(parse_table(file, _CONTENT))


def starts_with_points(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = file.readlines(4096)
    try:
        return len(_points(parse_table(BytesIO("".join(lines).encode()), _CONTENT))) > 0
    except CloudError:
        return False


def _points(table: Table) -> np.ndarray:
    if not (width := len(table.first)):
        return np.empty((0, 3))
    if width < 3:
        raise CloudError(f"has {width} values a line, and a point needs x, y and z")
    given = _names(table, width)
    names = given or structured(np.empty((0, width))).dtype.names or ()
    columns = read_columns(table, [np.dtype(float) if name in AXES else None for name in names])
    records = record(dict(zip(names, columns, strict=True)))
    if given or any(column.dtype != float for column in columns):
        return records
    return records.view(float).reshape(-1, width)


def _names(table: Table, width: int) -> list[str] | None:
    if not (header := table.header(AXES)):
        return None
    line, names = header
    if len(set(names)) == len(names) == width:
        return names
    if tuple(names[:3]) != AXES and not is_comment(line):
        raise CloudError(f"the header {line[:60]!r} does not fit {width} columns")
    return None


def write_text(path: Path, points: np.ndarray) -> None:
    """A .csv file has commas and a header. Others have blanks, and any header as a comment."""
    records, is_csv = as_records(points), path.suffix.lower() == ".csv"
    separator = "," if is_csv else " "
    columns = flattened(colour_as_integer(columns_of(records)))
    with path.open("wb") as file:
        if records.dtype.names or is_csv:
            file.write(f"{'' if is_csv else '# '}{separator.join(columns)}\n".encode())
        write_rows(file, columns, separator)

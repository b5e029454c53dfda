"""Text point files: one point a line."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pc_enhance.cloud.layout import structured
from pc_enhance.cloud.records import AXES, as_records
from pc_enhance.errors import CloudError
from pc_enhance.io.fields import colour_as_integer, columns_of, flattened, record
from pc_enhance.io.table import Table, is_comment, is_number, numbers_in, parse_table, read_lines

_CONTENT = "x, y and z"
_ROWS_AT_ONCE = 65_536


def read_text(path: Path) -> np.ndarray:
    """float64 columns, named if a header names x, y and z or a column holds words."""
    return _points(parse_table(read_lines(path), _CONTENT))


def starts_with_points(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = file.readlines(4096)
    try:
        return len(_points(parse_table([line.rstrip("\n") for line in lines], _CONTENT))) > 0
    except CloudError:
        return False


def _points(table: Table) -> np.ndarray:
    if not table.rows:
        return np.empty((0, 3))
    width = len(table.rows[0][1].split())
    if width < 3:
        raise CloudError(f"has {width} values a line, and a point needs x, y and z")
    names = _names(table, width)
    try:
        values = np.loadtxt((line for _, line in table.rows), ndmin=2, comments=None)
    except ValueError:
        return _with_words(table, names or list(structured(np.empty((0, width))).dtype.names or ()))
    return values.view([(name, "f8") for name in names])[:, 0] if names else values


def _names(table: Table, width: int) -> list[str] | None:
    if not (header := table.header(AXES)):
        return None
    line, names = header
    if len(set(names)) == len(names) == width:
        return names
    if tuple(names[:3]) != AXES and not is_comment(line):
        raise CloudError(f"the header {line[:60]!r} does not fit {width} columns")
    return None


def _with_words(table: Table, names: list[str]) -> np.ndarray:
    """A column that holds mostly words is kept as text. A word among numbers is a fault."""
    cells = [line.split() for _, line in table.rows]
    for (number, _), row in zip(table.rows, cells, strict=True):
        if len(row) != len(names):
            first = table.rows[0][0]
            raise CloudError(
                f"line {number} has {len(row)} values, and line {first} has {len(names)}"
            )
    columns = {}
    for name, words in zip(names, zip(*cells, strict=True), strict=True):
        try:
            columns[name] = np.array(words, float)
        except ValueError:
            if name in AXES or 2 * sum(map(is_number, words)) >= len(words):
                for (number, _), word in zip(table.rows, words, strict=True):
                    numbers_in(number, [word])
            columns[name] = np.array(words)
    return record(columns)


def write_text(path: Path, points: np.ndarray) -> None:
    """A .csv file has commas and a header. Others have blanks, and any header as a comment."""
    records, is_csv = as_records(points), path.suffix.lower() == ".csv"
    separator = "," if is_csv else " "
    with path.open("w", encoding="utf-8") as file:
        if records.dtype.names or is_csv:
            columns = flattened(colour_as_integer(columns_of(records)))
            file.write(f"{'' if is_csv else '# '}{separator.join(columns)}\n")
            records = record(columns)
        file.writelines(as_lines(records, separator))


def as_lines(records: np.ndarray, separator: str = " ") -> Iterator[str]:
    """With as many digits as reading back the same values takes."""
    for start in range(0, len(records), _ROWS_AT_ONCE):
        for row in records[start : start + _ROWS_AT_ONCE].tolist():
            yield separator.join(map(str, row)) + "\n"

"""Many rows of text at once, for every format that has them. polars loads when first needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn

import numpy as np

from pc_enhance.errors import CloudError
from pc_enhance.io.cells import numbers_in
from pc_enhance.io.fields import Columns, flattened
from pc_enhance.io.table import Table, rest_of

if TYPE_CHECKING:
    import polars as pl


def read_columns(table: Table, types: Sequence[np.dtype | None]) -> list[np.ndarray]:
    """A column of type None holds doubles, or else text if most of its cells are words."""
    import polars as pl

    numbers = [pl.Series(np.empty(0, kind)).dtype for kind in types]
    # Most files need no tidying, which takes as long as parsing.
    if (frame := _parse(table.body, table.separator, numbers)) is not None:
        return [column.to_numpy() for column in frame]
    tidy = table.tidy()
    if (frame := _parse(tidy, " ", numbers)) is not None:
        return [column.to_numpy() for column in frame]
    if (frame := _parse(tidy, " ", [pl.String()] * len(types))) is None:
        _blame_length(table, len(types))
    return [_typed(table, *column) for column in zip(frame, numbers, types, strict=True)]


def _parse(text: bytes, separator: str, types: Sequence[Any]) -> "pl.DataFrame | None":
    """None unless every line is blank or fits `types`."""
    import polars as pl

    schema = {str(index): kind for index, kind in enumerate(types)}
    if not text or text.isspace():
        return pl.DataFrame(schema=schema)
    try:
        frame = pl.read_csv(
            text.lstrip(), has_header=False, separator=separator, quote_char=None, schema=schema
        )
    except pl.exceptions.PolarsError:
        return None
    if frame[:, 0].has_nulls():
        frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    return None if any(column.has_nulls() for column in frame) else frame


def _typed(table: Table, words: "pl.Series", number: Any, kind: np.dtype | None) -> np.ndarray:
    values = words.cast(number, strict=False)
    if not values.has_nulls():
        return values.to_numpy()
    if kind is None and 2 * values.null_count() > len(values):
        return words.to_numpy().astype(str)
    row = values.is_null().arg_true()[0]
    line = table.rows()[row][0]
    numbers_in(line, [words[row]])
    raise CloudError(f"line {line}: {words[row][:40]!r} does not fit {np.dtype(kind).name}")


def _blame_length(table: Table, width: int) -> NoReturn:
    other = f"line {table.first_line}" if table.first else "the header"
    for number, words in table.rows():
        if len(words) != width:
            raise CloudError(f"line {number} has {len(words)} values, and {other} has {width}")
    raise CloudError("its lines cannot be read as a table")


def read_records(file: BinaryIO, dtype: np.dtype, lines: int | None = None) -> np.ndarray:
    """The rest of `file`, or its next `lines`. A field of several values takes as many cells."""
    start = file.tell()
    file.seek(0)
    skipped, body = file.read(start).count(b"\n"), rest_of(file, start)
    if lines is not None:
        ends = np.flatnonzero(np.frombuffer(body, np.uint8) == ord("\n"))
        body = body[: ends[lines - 1] + 1] if lines <= len(ends) else body
        file.seek(start + len(body))
    types = [cell.dtype for cell in _cells(np.empty(0, dtype))]
    columns = read_columns(Table(body, skipped + 1), types)
    records = np.empty(len(columns[0]), dtype)
    for cell, column in zip(_cells(records), columns, strict=True):
        cell[:] = column
    return records


def _cells(records: np.ndarray) -> list[np.ndarray]:
    names = records.dtype.names or ()
    return list(flattened({str(i): records[name] for i, name in enumerate(names)}).values())


def write_rows(file: BinaryIO, columns: Columns, separator: str = " ") -> None:
    """Each value has the fewest digits that read back to it in its own type."""
    import polars as pl

    cells = [
        pl.Series(str(index), _printable(column), nan_to_null=True)
        for index, column in enumerate(flattened(columns).values())
    ]
    file.flush()
    pl.DataFrame(cells).write_csv(
        file, include_header=False, separator=separator, null_value="nan", quote_style="never"
    )


def _printable(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind == "f":
        return column.astype("f4" if column.itemsize <= 4 else "f8")
    return column.astype(column.dtype.str[1:] if column.dtype.kind in "ui" else str)

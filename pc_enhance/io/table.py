"""Text tables as people and spreadsheets save them: the one parser behind points and boxes."""

import re
from codecs import BOM_UTF8
from io import SEEK_END
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

from pc_enhance.errors import CloudError
from pc_enhance.io.cells import (
    blank_separated,
    cells_of,
    decoded,
    has_decimal_comma,
    is_number,
    single_blanks,
    uncommented,
)

_EMPTY_CELL = re.compile(r"\s*[,;]|.*[,;] *[,;]")
_BLANK = " \t\r\n,;\"'"


class Table(NamedTuple):
    #: The file from its first row on.
    body: bytes
    first_line: int
    #: Titles, headers and comments before that.
    above: tuple[str, ...] = ()
    #: The cells of the first row, and what stands between them.
    first: tuple[str, ...] = ()
    separator: str = " "
    decimal_comma: bool = False
    blanks_in_names: bool = False

    def tidy(self) -> bytes:
        """The body's lines without comments, and with one blank between cells."""
        text = uncommented(self.body)
        return single_blanks(blank_separated(text, self.decimal_comma, self.blanks_in_names))

    def rows(self) -> list[tuple[int, list[str]]]:
        """Each row's line number and cells."""
        lines = enumerate(self.tidy().decode().split("\n"), self.first_line)
        return [(number, line.split(" ")) for number, line in lines if line]

    def header(self, needed: tuple[str, ...]) -> tuple[str, list[str]] | None:
        """The last line above that names all of `needed`, and its names in lower case."""
        for line in reversed(self.above):
            bare = re.sub(r"\(.*?\)|\[.*?\]|^[#/\s]+|\"", "", line.lower()).rstrip(_BLANK)
            words = re.split(r"[,;\t]" if re.search(r"[,;\t]", bare) else r"\s+", bare)
            names = [re.sub(r"\W+", "_", w.strip()) or f"column{i}" for i, w in enumerate(words)]
            if set(needed) <= set(names):
                return line, names
        return None


def parse_table(file: BinaryIO, content: str, judged_rows: int | None = 100) -> Table:
    """`content` says what a row holds, for the error where none does."""
    start = file.seek(len(BOM_UTF8) if file.read(len(BOM_UTF8)) == BOM_UTF8 else 0)
    lines = (line for lines in file for line in lines.splitlines(keepends=True))
    above: list[str] = []
    for line in lines:
        if _is_data(_bare(line)):
            break
        above.append(decoded(line).rstrip("\r\n"))
        start += len(line)
    else:
        table = Table(b"", len(above) + 1, tuple(above))
        stray = [(n, s) for n, s in enumerate(above, 1) if _bare(s.encode())]
        if stray and not table.header(("x", "y", "z")):
            raise CloudError(f"no line holds {content}; line {stray[0][0]} is {stray[0][1][:60]!r}")
        return table
    numbered = enumerate((_bare(row) for row in chain([line], lines)), len(above) + 1)
    sample = dict(islice(((n, row) for n, row in numbered if row), judged_rows))
    first, decimal = sample[len(above) + 1], any(map(has_decimal_comma, sample.values()))
    has_names = False
    if any(mark in first for mark in ',;\t"'):
        # Splitting on blanks would close an empty cell up, and shift the columns after it.
        if gap := next((n for n, row in sample.items() if _EMPTY_CELL.match(row)), None):
            raise CloudError(f"line {gap} has an empty cell")
        has_names = not all(map(is_number, cells_of(first, decimal)))
    cells = tuple(cells_of(first, decimal, has_names))
    separator = next((mark for mark in (";\t" if decimal else ";\t,") if mark in first), " ")
    body = rest_of(file, start)
    return Table(body, len(above) + 1, tuple(above), cells, separator, decimal, has_names)


def rest_of(file: BinaryIO, start: int) -> bytes:
    """With its size given, reading takes one copy less."""
    return file.read(file.seek(0, SEEK_END) - file.seek(start))


def _is_data(line: str) -> bool:
    """Whether this is data, even if faulty, rather than a title, a header or a point count."""
    numeric = [is_number(word) for word in cells_of(line, has_decimal_comma(line))]
    return sum(numeric[:3]) == 3 or (sum(numeric) >= 2 and 2 * sum(numeric) >= len(numeric))


def _bare(line: bytes) -> str:
    return uncommented(line).rstrip(_BLANK)

"""Text tables as people and spreadsheets save them: the one parser behind points and boxes."""

import re
from codecs import BOM_UTF8
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pc_enhance.errors import CloudError

#: Not a spreadsheet's #N/A or #DIV/0!, which would silently take its line with it.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])[^\r\n]*|//[^\r\n]*")
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WIDE_BLANK = re.compile(r"[^\S\0-\x7f]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
#: A comma between digits is a decimal mark where something else separates the columns.
_DECIMAL_COMMA = re.compile(r".*\d,\d")
_OTHER_SEPARATOR = re.compile(r'.*[\d"](\s*;\s*|[ \t]+)["+\-\d]')
_EMPTY_CELL = re.compile(r"\s*[,;]|.*[,;] *[,;]")
#: Where a comma, a semicolon or a tab separates the cells, a name may hold blanks.
_BLANK_IN_NAME = re.compile(r" (?<=[^\W\d] ) *(?=[^\W\d]|\d+ *([\t;\"]|,(?!\d+ )|$))", re.M)
_BLANK = " \t\r\n,;\"'"
_SAMPLE = 100


class Table(NamedTuple):
    #: The file from its first row on.
    body: bytes
    first_line: int
    #: Titles, headers and comments before that.
    above: tuple[str, ...] = ()
    #: The cells of the first row, and what stands between them.
    first: tuple[str, ...] = ()
    separator: str = " "
    has_decimal_comma: bool = False
    has_blanks_in_names: bool = False

    def tidy(self) -> bytes:
        """The body's lines without comments, and with one blank between cells."""
        text = _decoded(self.body)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if "#" in text or "/" in text:
            text = _COMMENT.sub("", text)
        if not text.isascii():
            text = _WIDE_BLANK.sub(" ", text)
        if '"' in text:
            text = text.replace('","', ";")
        if self.has_blanks_in_names:
            text = _BLANK_IN_NAME.sub("_", text)
        return _single_blanks(text.encode().translate(_marks(self.has_decimal_comma)))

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


def is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word))


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def read_lines(path: Path) -> list[str]:
    return _decoded(path.read_bytes().removeprefix(BOM_UTF8)).splitlines()


def parse_table(text: bytes, content: str) -> Table:
    """Judged by its first rows. `content` says what a row holds, for the error where none does."""
    lines = _LINE.finditer(text, len(BOM_UTF8) if text.startswith(BOM_UTF8) else 0)
    above: list[str] = []
    for line in lines:
        if _is_data(_bare(line[0])):
            break
        above.append(_decoded(line[0]).rstrip("\r\n"))
    else:
        table = Table(b"", len(above) + 1, tuple(above))
        stray = [(n, s) for n, s in enumerate(above, 1) if _bare(s.encode())]
        if stray and not table.header(("x", "y", "z")):
            raise CloudError(f"no line holds {content}; line {stray[0][0]} is {stray[0][1][:60]!r}")
        return table
    numbered = enumerate((_bare(row[0]) for row in chain([line], lines)), len(above) + 1)
    sample = dict(islice(((n, row) for n, row in numbered if row), _SAMPLE))
    first, decimal = sample[len(above) + 1], any(map(_has_decimal_comma, sample.values()))
    has_names = False
    if any(mark in first for mark in ',;\t"'):
        # Splitting on blanks would close an empty cell up, and shift the columns after it.
        if gap := next((n for n, row in sample.items() if _EMPTY_CELL.match(row)), None):
            raise CloudError(f"line {gap} has an empty cell")
        has_names = not all(map(is_number, _cells(first, decimal)))
    cells = _cells(_BLANK_IN_NAME.sub("_", first) if has_names else first, decimal)
    separator = next((mark for mark in (";\t" if decimal else ";\t,") if mark in first), " ")
    body = text[line.start() :]
    return Table(body, len(above) + 1, tuple(above), cells, separator, decimal, has_names)


def numbers_in(number: int, words: list[str]) -> np.ndarray:
    """The cells of line `number` as floats."""
    if bad := next((word for word in words if not is_number(word)), None):
        raise CloudError(f"line {number}: {bad[:40]!r} is not a number")
    return np.array(words, float)


def _is_data(line: str) -> bool:
    """Whether this is data, even if faulty, rather than a title, a header or a point count."""
    numeric = [is_number(word) for word in _cells(line, _has_decimal_comma(line))]
    return sum(numeric[:3]) == 3 or (sum(numeric) >= 2 and 2 * sum(numeric) >= len(numeric))


def _has_decimal_comma(line: str) -> bool:
    return bool("," in line and _DECIMAL_COMMA.match(line) and _OTHER_SEPARATOR.match(line))


def _marks(has_decimal_comma: bool) -> bytes:
    return bytes.maketrans(b',;"\t\f\v', (b"." if has_decimal_comma else b" ") + b" " * 5)


def _cells(line: str, has_decimal_comma: bool) -> tuple[str, ...]:
    return tuple(line.encode().translate(_marks(has_decimal_comma)).decode().split())


def _bare(line: bytes) -> str:
    return _COMMENT.sub("", _decoded(line)).replace('","', ";").rstrip(_BLANK)


def _decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        raise CloudError("not UTF-8 text") from None


def _single_blanks(text: bytes) -> bytes:
    """Keeps the last blank of each run, if it lies between two cells."""
    codes = np.frombuffer(b"\n" + text + b"\n", np.uint8)
    after = codes[1:]
    codes = codes[:-1][(codes[:-1] != ord(" ")) | ((after != ord(" ")) & (after != ord("\n")))]
    return codes.tobytes().replace(b"\n ", b"\n")[1:]

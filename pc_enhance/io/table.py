"""Text tables as people and spreadsheets save them: the one parser behind points and boxes."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pc_enhance.errors import CloudError

#: Not a spreadsheet's #N/A or #DIV/0!, which would silently take its line with it.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|//")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
#: A comma between digits is a decimal mark where something else separates the columns.
_DECIMAL_COMMA = re.compile(r".*\d,\d")
_OTHER_SEPARATOR = re.compile(r'.*[\d"](\s*;\s*|[ \t]+)["+\-\d]')
_EMPTY_CELL = re.compile(r"\s*[,;]|.*[,;] *[,;]")
#: Where a comma, a semicolon or a tab separates the cells, a name may hold blanks.
_BLANK_IN_NAME = re.compile(r"(?<=[^\W\d]) +(?=[^\W\d]|\d+ *([\t;\"]|,(?!\d+ )|$))")
_BLANK = " \t,;\"'"
_SAMPLE = 100


class Table(NamedTuple):
    #: Titles, headers and comments before the first row.
    above: list[str]
    #: Each row's line number, and its cells with blanks between them.
    rows: list[tuple[int, str]]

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
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise CloudError("not UTF-8 text") from None


def parse_table(lines: list[str], content: str) -> Table:
    """`content` says what a row holds, for the error where there is none."""
    bare = (
        _COMMENT.split(line, maxsplit=1)[0] if "#" in line or "/" in line else line
        for line in lines
    )
    numbered = [
        (n, line.replace('","', ";")) for n, line in enumerate(bare, 1) if line.strip(_BLANK)
    ]
    if not numbered:
        return Table(lines, [])
    first = next((i for i, (_, line) in enumerate(numbered) if _is_data(line)), None)
    if first is None:
        table = Table(lines, [])
        if table.header(("x", "y", "z")):
            return table
        number, line = numbered[0]
        raise CloudError(f"no line holds {content}; line {number} is {line[:60]!r}")
    rows = numbered[first:]
    sample = [line for _, line in rows[:_SAMPLE]]
    if any(mark in sample[0] for mark in ',;\t"'):
        # Splitting on blanks would close an empty cell up, and shift the columns after it.
        if gap := next((n for n, s in rows[:_SAMPLE] if _EMPTY_CELL.match(s.rstrip(_BLANK))), None):
            raise CloudError(f"line {gap} has an empty cell")
        if any(not is_number(word) for word in sample[0].translate(_marks(sample)).split()):
            rows = [(number, _BLANK_IN_NAME.sub("_", line)) for number, line in rows]
    marks = _marks(sample)
    return Table(lines[: rows[0][0] - 1], [(n, line.translate(marks)) for n, line in rows])


def numbers_in(number: int, words: list[str]) -> np.ndarray:
    """The cells of line `number` as floats."""
    if bad := next((word for word in words if not is_number(word)), None):
        raise CloudError(f"line {number}: {bad[:40]!r} is not a number")
    return np.array(words, float)


def _is_data(line: str) -> bool:
    """Whether this is data, even if faulty, rather than a title, a header or a point count."""
    numeric = [is_number(word) for word in line.translate(_marks([line])).split()]
    return sum(numeric[:3]) == 3 or (sum(numeric) >= 2 and 2 * sum(numeric) >= len(numeric))


def _marks(lines: list[str]) -> dict[int, str]:
    decimal = any(_DECIMAL_COMMA.match(line) and _OTHER_SEPARATOR.match(line) for line in lines)
    return str.maketrans({",": "." if decimal else " ", ";": " ", '"': " "})

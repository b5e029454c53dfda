"""Text point files: one point a line."""

import re
from pathlib import Path

import numpy as np

from pc_enhance.cloud.records import AXES, as_records
from pc_enhance.errors import CloudError

#: Not a spreadsheet's #N/A or #DIV/0!, which would silently take its line with it.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|//")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
#: A comma between digits is a decimal mark where something else separates the columns.
_DECIMAL_COMMA = re.compile(r".*\d,\d")
_OTHER_SEPARATOR = re.compile(r'.*(;|[\d"][ \t]+["+\-\d])')
_EMPTY_CELL = re.compile(r"\s*[,;]|.*[,;] *[,;]")
_BLANK = " \t,;\"'"


def read_text(path: Path) -> np.ndarray:
    """float64 columns, named if a header names x, y and z. Titles and comments are skipped."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise CloudError("not UTF-8 text") from None
    content = [_COMMENT.split(line, maxsplit=1)[0].replace('","', ";") for line in lines]
    numbered = [(number, line) for number, line in enumerate(content, 1) if line.strip(_BLANK)]
    if not numbered:
        return np.empty((0, 3))
    first = next((i for i, (_, line) in enumerate(numbered) if _starts_with_numbers(line)), None)
    if first is None:
        raise CloudError(
            f"no line holds x, y and z; line {numbered[0][0]} is {numbered[0][1][:60]!r}"
        )
    rows = numbered[first:]

    marks = _marks([line for _, line in rows[:100]])
    # Splitting on blanks would close an empty cell up, and shift the columns after it.
    if gap := next((n for n, line in rows[:100] if _EMPTY_CELL.match(line.rstrip(_BLANK))), None):
        raise CloudError(f"line {gap} has an empty cell")
    try:
        table = np.loadtxt((line.translate(marks) for _, line in rows), ndmin=2, comments=None)
    except ValueError:
        raise CloudError(_first_fault(rows, marks)) from None
    return _named(table, lines[: rows[0][0] - 1])


def _starts_with_numbers(line: str) -> bool:
    """Whether this is data, even if faulty, rather than a title, a header or a point count."""
    words = line.translate(_marks([line])).split()
    numbers = sum(bool(_NUMBER.fullmatch(word)) for word in words)
    return numbers >= 2 and 2 * numbers >= len(words)


def _marks(lines: list[str]) -> dict[int, str]:
    decimal = any(_DECIMAL_COMMA.match(line) and _OTHER_SEPARATOR.match(line) for line in lines)
    return str.maketrans({",": "." if decimal else " ", ";": " ", '"': " "})


def _first_fault(rows: list[tuple[int, str]], marks: dict[int, str]) -> str:
    width = len(rows[0][1].translate(marks).split())
    for number, line in rows:
        words = line.translate(marks).split()
        if bad := next((word for word in words if not _NUMBER.fullmatch(word)), None):
            return f"line {number}: {bad[:40]!r} is not a number"
        if len(words) != width:
            return f"line {number} has {len(words)} values, and line {rows[0][0]} has {width}"
    return "holds digits that cannot be read as numbers"


def _named(table: np.ndarray, above: list[str]) -> np.ndarray:
    if table.shape[1] < 3:
        raise CloudError(f"has {table.shape[1]} values a line, and a point needs x, y and z")
    for line in reversed(above):
        bare = re.sub(r"\(.*?\)|\[.*?\]|^[#/\s]+|\"", "", line.lower()).rstrip(_BLANK)
        words = re.split(r"[,;\t]" if re.search(r"[,;\t]", bare) else r"\s+", bare)
        names = [re.sub(r"\W+", "_", word.strip()) or f"column{i}" for i, word in enumerate(words)]
        if not set(AXES) <= set(names):
            continue
        if len(set(names)) == len(names) == table.shape[1]:
            return table.view([(name, "f8") for name in names])[:, 0]
        if tuple(names[:3]) != AXES and not _COMMENT.match(line):
            raise CloudError(f"the header {line[:60]!r} does not fit {table.shape[1]} columns")
    return table


def write_text(path: Path, points: np.ndarray) -> None:
    """With as many digits as reading back the same values takes."""
    records = as_records(points)
    with path.open("w", encoding="utf-8") as file:
        if records.dtype.names:
            file.write(f"# {' '.join(records.dtype.names)}\n")
        for start in range(0, len(records), 65_536):
            rows = records[start : start + 65_536].tolist()
            file.writelines(" ".join(map(repr, row)) + "\n" for row in rows)

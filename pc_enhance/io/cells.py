"""What counts as a comment, a cell and a number in a line of text."""

import re
from codecs import BOM_UTF8
from pathlib import Path

import numpy as np

from pc_enhance.errors import CloudError

#: Not a spreadsheet's #N/A or #DIV/0!, which would silently take its line with it.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])[^\n]*|//[^\n]*")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
#: A comma between digits is a decimal mark where something else separates the columns.
_DECIMAL_COMMA = re.compile(r".*\d,\d")
_OTHER_SEPARATOR = re.compile(r'.*[\d"](\s*;\s*|[ \t]+)["+\-\d]')
#: Where a comma, a semicolon or a tab separates the cells, a name may hold blanks.
_BLANK_IN_NAME = re.compile(r" (?<=[^\W\d] ) *(?=[^\W\d]|\d+ *([\t;\"]|,(?!\d+ )|$))", re.MULTILINE)
_WIDE_BLANK = re.compile(r"[^\S\0-\x7f]")


def is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word))


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def has_decimal_comma(line: str) -> bool:
    return bool("," in line and _DECIMAL_COMMA.match(line) and _OTHER_SEPARATOR.match(line))


def numbers_in(number: int, words: list[str]) -> np.ndarray:
    """The cells of line `number` as floats."""
    if bad := next((word for word in words if not is_number(word)), None):
        raise CloudError(f"line {number}: {bad[:40]!r} is not a number")
    return np.array(words, float)


def decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        raise CloudError("not UTF-8 text") from None


def read_lines(path: Path) -> list[str]:
    return decoded(path.read_bytes().removeprefix(BOM_UTF8)).splitlines()


def uncommented(lines: bytes) -> str:
    """Also with plain line ends, blanks and minus signs. Each check saves a slower pass."""
    text = decoded(lines)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "#" in text or "/" in text:
        text = _COMMENT.sub("", text)
    if not text.isascii():
        text = _WIDE_BLANK.sub(" ", text).replace("\N{MINUS SIGN}", "-")
    return text.replace('","', ";") if '"' in text else text


def blank_separated(text: str, decimal_comma: bool, blanks_in_names: bool = False) -> bytes:
    if blanks_in_names:
        text = _BLANK_IN_NAME.sub("_", text)
    marks = bytes.maketrans(b',;"\t\f\v', (b"." if decimal_comma else b" ") + b" " * 5)
    return text.encode().translate(marks)


def cells_of(line: str, decimal_comma: bool, blanks_in_names: bool = False) -> list[str]:
    return blank_separated(line, decimal_comma, blanks_in_names).decode().split()


def single_blanks(text: bytes) -> bytes:
    """Keeps the last blank of each run, if it lies between two cells."""
    codes = np.frombuffer(b"\n" + text + b"\n", np.uint8)
    each, after = codes[:-1], codes[1:]
    kept = each[(each != ord(" ")) | ((after != ord(" ")) & (after != ord("\n")))]
    return kept.tobytes().replace(b"\n ", b"\n")[1:]

"""Reading and writing point files by their extension."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pc_enhance.errors import CloudError
from pc_enhance.io.atomic import replacing
from pc_enhance.io.binary import read_binary, write_binary
from pc_enhance.io.text import read_text, write_text

SUFFIXES = (".bin", ".xyz")
MAX_FILE_BYTES = 512 * 2**20


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Put the file's name in front of any error about a cloud or a file."""
    try:
        yield
    except CloudError as error:
        raise CloudError(f"{path}: {error}") from None
    except OSError as error:
        raise CloudError(f"{path}: {error.strerror or error}") from None


def is_binary(path: Path) -> bool:
    if path.suffix.lower() not in SUFFIXES:
        raise CloudError(f"not a point file: the name must end in {' or '.join(SUFFIXES)}")
    return path.suffix.lower() == ".bin"


def point_files(path: Path) -> list[Path]:
    """The file itself, or the point files directly in a folder."""
    with blaming(path):
        if not path.is_dir():
            path.stat()
            is_binary(path)
            return [path]
        visible = (file for file in sorted(path.iterdir()) if not file.name.startswith("."))
        files = [file for file in visible if file.suffix.lower() in SUFFIXES and not file.is_dir()]
        if not files:
            raise CloudError(f"holds no {' or '.join(SUFFIXES)} files")
        return files


def read_points(path: Path, columns: int | None = None) -> np.ndarray:
    """`columns` is the number of floats a point in a .bin file."""
    with blaming(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CloudError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        return read_binary(path, columns) if is_binary(path) else read_text(path)


def write_points(path: Path, points: np.ndarray) -> None:
    with blaming(path):
        write = write_binary if is_binary(path) else write_text
        with replacing(path) as partial:
            write(partial, points)

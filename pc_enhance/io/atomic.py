"""Writing a file or a folder whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and move it into place if the block ends well."""
    with scratch_beside(path) as partial:
        yield partial
        partial.replace(path)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A free, hidden path. Whatever is there at the end is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
    finally:
        _remove(partial)


def remove_leftovers(folder: Path, is_target: Callable[[Path], bool]) -> None:
    """Of processes that were killed while they wrote a target in `folder`."""
    for partial in folder.glob(".[0-9]*.?*"):
        _, process, name = partial.name.split(".", 2)
        if process.isdecimal() and is_target(folder / name) and not _is_running(int(process)):
            _remove(partial)


def _is_running(process: int) -> bool:
    try:
        os.getpgid(process)
    except (ProcessLookupError, OverflowError):
        return False
    return process != os.getpid()  # In a container, each run may get the same id.


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

"""Remembering which outputs are finished, and from what, so that a stopped job can resume.

The record is in the user's cache, so that an output folder holds the outputs and nothing else.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pc_enhance.io.fields import warn_once
from pc_enhance.io.jobs.plan import files_at
from pc_enhance.ops.cache import cache_folder, digest


class Journal:
    def __init__(self, output: Path, writer: int = 0) -> None:
        """Processes that share a job each have their own number as `writer`."""
        folder = cache_folder() / "jobs" / _short(output.resolve())
        self._file = folder / f"{writer}.txt"
        self._recipes: dict[str, str] = {}
        with suppress(OSError):
            for file in folder.glob("*.txt"):
                lines = (line.partition(" ") for line in file.read_text().splitlines())
                self._recipes |= {state: recipe for state, _, recipe in lines}

    def has(self, target: Path, recipe: object = None) -> bool:
        """Whether `target` is as it was written, and, if a `recipe` is given, by that one."""
        if not target.exists():
            return False
        recorded = self._recipes.get(_state_of(target))
        return recorded is not None and (recipe is None or recorded == _short(recipe))

    def add(self, target: Path, recipe: object) -> None:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a") as file:
                file.write(f"{_state_of(target)} {_short(recipe)}\n")
        except OSError as error:
            warn_once(
                f"this job could not resume if stopped: {self._file.parent}: {error.strerror}; "
                "PC_ENHANCE_CACHE can name another folder"
            )


def versions(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    """What changes when any of these files does."""
    found = [(str(file.absolute()), file.stat()) for file in files if file.exists()]
    return [(name, status.st_size, status.st_mtime_ns) for name, status in found]


def installed_version() -> int:
    """Changes with the package's code or weights, even within one release."""
    files = Path(__file__).parents[2].rglob("*")
    return max(f.stat().st_mtime_ns for f in files if f.suffix in (".py", ".safetensors"))


def _state_of(target: Path) -> str:
    return _short(versions(files_at(target)))


def _short(value: object) -> str:
    return digest(repr(value).encode())[:24]

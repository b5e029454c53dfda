"""The user's cache of files that are built on this machine: CUDA libraries and engines."""

import fcntl
import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from pc_enhance.errors import BackendError


def cache_folder() -> Path:
    if folder := os.environ.get("PC_ENHANCE_CACHE"):
        return Path(folder).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pc_enhance"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def cached_file(
    name: str, key: Sequence[object], build: Callable[[], bytes], rebuild: bool = False
) -> Path:
    """The file that `build` makes for `key`, built now unless an intact one is in the cache.

    `key` holds everything that the content depends on, as values with a stable `repr`.
    """
    plain = Path(name)
    path = cache_folder() / f"{plain.stem}-{digest(repr(key).encode())[:16]}{plain.suffix}"
    if not rebuild and _is_intact(path):
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Two nodes that start together build once.
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if rebuild or not _is_intact(path):
                content = build()
                # Replaced, not rewritten: another process may have the old library mapped.
                partial = path.with_suffix(".partial")
                partial.write_bytes(content)
                partial.replace(path)
                path.with_suffix(".sha256").write_text(digest(content))
    except OSError as error:
        raise BackendError(
            f"cannot build {name} in {path.parent}: {error}; "
            "PC_ENHANCE_CACHE can name another folder"
        ) from error
    return path


def _is_intact(path: Path) -> bool:
    try:
        return path.with_suffix(".sha256").read_bytes() == digest(path.read_bytes()).encode()
    except OSError:
        return False

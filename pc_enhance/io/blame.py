"""Errors that name their file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pc_enhance.errors import CloudError


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """Put the file's name in front of any error about a cloud or a file."""
    try:
        yield
    except CloudError as error:
        raise CloudError(f"{path}: {error}") from None
    except OSError as error:
        raise CloudError(f"{path}: {error.strerror or error}") from None


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Around a library's parser, which may raise anything on a damaged file."""
    try:
        yield
    except (CloudError, OSError, ImportError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise CloudError(f"not a readable {what}: {cause}") from None

"""Finds TensorRT and pycuda, and loads the plugins."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pc_enhance.backends.base import NotInstalledError
from pc_enhance.errors import BackendError

_OLDEST = (10, 3)


def import_tensorrt() -> Any:
    try:
        import tensorrt
    except ImportError as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "tensorrt"
        raise (NotInstalledError if absent else BackendError)(
            f"TensorRT does not import ({error}); install it, and on a Jetson "
            "let the virtual environment see the system's packages"
        ) from error
    if tuple(map(int, tensorrt.__version__.split(".")[:2])) < _OLDEST:
        raise BackendError(
            f"TensorRT {tensorrt.__version__} is too old; install 10.3 or later (JetPack 6.1)"
        )
    return tensorrt


@cache
def logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given, so there is one for the process."""
    return trt.Logger(trt.Logger.WARNING)


@cache
def load_plugins(trt: Any, library: Path, names: tuple[str, ...]) -> None:
    registry = trt.get_plugin_registry()
    # A failure raises nothing, so look for what the library should have brought.
    registry.load_library(str(library))
    for name in names:
        if registry.get_creator(name, "1", "") is None:
            raise BackendError(
                f"TensorRT found no {name} in {library}; delete that file, and check that "
                f"TensorRT's headers are those of {trt.__version__}"
            )


@contextmanager
def primary_context(device_index: int) -> Iterator[None]:
    """Make torch's own context current on this thread, so that TensorRT shares its memory."""
    context = _retained_context(device_index)
    context.push()
    try:
        yield
    finally:
        # pycuda aborts the process at exit if a context is left pushed.
        context.pop()


@cache
def _retained_context(device_index: int) -> Any:
    try:
        from pycuda import driver
    except ImportError as error:
        raise BackendError(
            f"pycuda does not import ({error}); install it with `pip install pycuda`, "
            "with nvcc on the PATH"
        ) from error
    driver.init()
    return driver.Device(device_index).retain_primary_context()

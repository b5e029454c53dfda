"""Chooses and opens a back end."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from pc_enhance.backends.base import Backend, NotInstalledError
from pc_enhance.backends.check import check_backend
from pc_enhance.backends.cpu import CpuBackend
from pc_enhance.backends.cuda import CudaBackend
from pc_enhance.backends.trt.runtime import TensorRtBackend
from pc_enhance.errors import BackendError, ConfigError, PcEnhanceError
from pc_enhance.models.graph import Graph

if TYPE_CHECKING:
    from pc_enhance.config import BackendName, Precision

#: In order of preference.
BACKENDS: dict[str, Callable[[Graph, bool], Backend]] = {
    "tensorrt": TensorRtBackend,
    "cuda": CudaBackend,
    "cpu": CpuBackend,
}

_log = logging.getLogger(__name__)


def open_backend(graph: Graph, name: BackendName, precision: Precision) -> Backend:
    """Open the back end `name`; for auto, the first one that works and matches the CPU."""
    if name != "auto" and name not in BACKENDS:
        raise ConfigError(f"backend: choose auto, {', '.join(BACKENDS)}, not {name!r}")
    if name == "auto":
        for candidate in list(BACKENDS)[:-1]:
            try:
                return open_checked(graph, candidate, precision)[0]
            except NotInstalledError as error:
                _log.debug("%s", error)
            except BackendError as error:
                _log.warning("Falling back to a slower back end, because %s", error)
    elif name != "cpu":
        return open_checked(graph, name, precision)[0]
    return CpuBackend(graph, precision == "auto")


def open_checked(graph: Graph, name: str, precision: Precision) -> tuple[Backend, float]:
    """Open one back end and check it. Return it with its relative error."""
    try:
        backend = BACKENDS[name](graph, precision == "auto")
        return backend, check_backend(backend, graph)
    except NotInstalledError as error:
        raise NotInstalledError(f"the {name} back end is not available: {error}") from error
    except Exception as error:  # CUDA, TensorRT and pycuda each raise their own.
        cause = str(error)
        if not isinstance(error, PcEnhanceError):
            first_line = cause.strip().partition("\n")[0]
            cause = f"{type(error).__name__}: {first_line}; run `pc_enhance doctor`"
        raise BackendError(f"the {name} back end failed: {cause}") from error

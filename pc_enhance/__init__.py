"""Densify point clouds and complete vehicles, leaving the measured points untouched."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pc_enhance.models.weights import load_model
    from pc_enhance.pipelines.completer import Completer
    from pc_enhance.pipelines.result import Result
    from pc_enhance.pipelines.upsampler import Upsampler

__version__ = "0.2.1"
__all__ = ["Completer", "Result", "Upsampler", "load_model"]

# Imported on first use, so that the command's help and the node's process never load torch.
_MODULES = {
    "Completer": "pipelines.completer",
    "Result": "pipelines.result",
    "Upsampler": "pipelines.upsampler",
    "load_model": "models.weights",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

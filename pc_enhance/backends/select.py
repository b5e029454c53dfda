"""Chooses and opens a back end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pc_enhance.backends.base import Backend
from pc_enhance.backends.cpu import CpuBackend
from pc_enhance.errors import BackendError
from pc_enhance.models.graph import Graph

if TYPE_CHECKING:
    from pc_enhance.config import BackendName, Precision


def open_backend(graph: Graph, name: BackendName, precision: Precision) -> Backend:
    """Open the back end `name` for `graph`."""
    if name not in ("auto", "cpu"):
        raise BackendError(f"the {name} back end is not available; use backend=cpu")
    return CpuBackend(graph, precision == "auto")

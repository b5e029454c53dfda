"""A graph's engine: from the cache, or built there first."""

import logging
from pathlib import Path
from typing import Any

import torch

from pc_enhance.backends.trt.builder import BUILD_VERSION, build_engine
from pc_enhance.backends.trt.library import load_plugins, logger
from pc_enhance.errors import BackendError
from pc_enhance.models.graph import Graph
from pc_enhance.ops.cache import cached_file, digest
from pc_enhance.ops.native import plugin_library, source_digest

_log = logging.getLogger(__name__)


class EngineSource:
    """Everything that decides a graph's engine for one TensorRT and one GPU."""

    def __init__(
        self, trt: Any, graph: Graph, precision: str, gpu: str, capability: tuple[int, int]
    ) -> None:
        # Imported here, since the other back ends work without onnx.
        from pc_enhance.backends.onnx.export import export_onnx
        from pc_enhance.backends.onnx.nodes import PLUGINS, uses_plugins

        model = export_onnx(graph, half=precision == "float16")
        plugins = uses_plugins(model)
        if plugins:
            names = tuple(name for name, _ in PLUGINS.values())
            load_plugins(trt, plugin_library(capability, trt.__version__), names)
        self._trt, self._model, self._buckets = trt, model.SerializeToString(), graph.buckets
        self._name = f"{type(graph).__name__}-{precision}.engine"
        # The ONNX bytes stand for the weights, the settings and the model's code at once.
        self._key = (
            (digest(self._model), self._buckets, BUILD_VERSION, plugins and source_digest()),
            (trt.__version__, gpu, capability),
        )

    def path(self, rebuild: bool = False) -> Path:
        return cached_file(self._name, self._key, self._build, rebuild)

    def _build(self) -> bytes:
        _log.warning(
            "Building %s, which can take minutes. `pc_enhance engine` does it ahead.", self._name
        )
        return build_engine(self._trt, self._model, self._buckets)


def load_engine(trt: Any, graph: Graph, precision: str, device: torch.device) -> tuple[Any, Path]:
    """The deserialised engine and its file."""
    gpu, capability = torch.cuda.get_device_name(device), torch.cuda.get_device_capability(device)
    runtime = trt.Runtime(logger(trt))
    source = EngineSource(trt, graph, precision, gpu, capability)
    for rebuild in (False, True):
        path = source.path(rebuild)
        # The bindings keep the runtime alive for as long as its engine.
        engine = runtime.deserialize_cuda_engine(path.read_bytes())
        if engine is not None:
            return engine, path
    raise BackendError(
        f"TensorRT cannot load {path}, which it has just built; "
        "free some GPU memory, or use backend=cuda"
    )

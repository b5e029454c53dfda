"""TensorRT-RTX has TensorRT's builder interface and needs no GPU, but takes no plugins."""

import logging

import pytest
import torch
from torch import nn

from pc_enhance.backends.trt.builder import build_engine
from pc_enhance.backends.trt.engine import EngineSource
from pc_enhance.errors import BackendError
from pc_enhance.models.graph import Graph

pytest.importorskip("onnx")
rtx = pytest.importorskip("tensorrt_rtx_bindings")

from pc_enhance.backends.onnx.export import export_onnx  # noqa: E402
from pc_enhance.backends.onnx.nodes import with_standard_operators  # noqa: E402


class Dense(Graph):
    input_names, output_names, buckets = ("x",), ("y",), (4,)

    def __init__(self, seed=0, scale=1.0):
        super().__init__()
        torch.manual_seed(seed)
        self.layer, self.scale = nn.Linear(8, 8), scale

    def forward(self, x):
        return (self.scale * self.layer(x),)

    def example_inputs(self, batch):
        return {"x": torch.ones(batch, 8)}


@pytest.fixture
def engine_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PC_ENHANCE_CACHE", str(tmp_path))

    def path(graph=None, precision="float16", gpu="Orin"):
        return EngineSource(rtx, graph or Dense(), precision, gpu, (8, 7)).path()

    return path


@pytest.mark.parametrize("half", [False, True])
def test_every_export_builds_and_reports_progress(graph, half, caplog):
    caplog.set_level(logging.INFO)
    model = with_standard_operators(export_onnx(graph, half))
    engine = build_engine(rtx, model.SerializeToString(), graph.buckets)
    assert all(name.encode() in engine for name in graph.input_names + graph.output_names)
    assert "step" in caplog.text


def test_an_unreadable_model_gives_the_parsers_reason():
    model = export_onnx(Dense(), half=False)
    model.graph.node[0].op_type = "Unheard"
    with pytest.raises(BackendError, match=r"cannot read the model.*Unheard"):
        build_engine(rtx, model.SerializeToString(), (4,))


def test_an_engine_is_reused_until_it_is_truncated(engine_file, caplog):
    path = engine_file()
    size = path.stat().st_size
    assert engine_file() == path and caplog.text.count("Building") == 1
    path.write_bytes(path.read_bytes()[: size // 2])
    assert engine_file().stat().st_size > size // 2 and caplog.text.count("Building") == 2


def test_whatever_decides_an_engine_changes_its_file(engine_file, monkeypatch):
    wider = Dense()
    wider.buckets = (8,)
    paths = [engine_file(graph) for graph in (Dense(), Dense(seed=1), Dense(scale=2.0), wider)]
    paths += [engine_file(precision="float32"), engine_file(gpu="Thor")]
    monkeypatch.setattr(rtx, "__version__", "99.0")
    assert len({*paths, engine_file()}) == 7

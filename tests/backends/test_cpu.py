import copy

import pytest
import torch
from torch import nn

from pc_enhance.backends import cpu
from pc_enhance.backends.check import TOLERANCES, relative_error
from pc_enhance.backends.layers import for_inference
from pc_enhance.backends.select import open_backend
from pc_enhance.errors import BackendError

CPU = torch.device("cpu")


class Wrapped(nn.Module):
    def __init__(self, function, **layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleDict(layers)

    def forward(self, x):
        return self.function(x, **self.layers)


@pytest.mark.parametrize("precision", ["auto", "float32"])
@pytest.mark.parametrize("onednn", [True, False])
def test_chunks_match_the_whole_graph(graph, assert_matches, precision, onednn, monkeypatch):
    if not onednn:
        monkeypatch.setattr(cpu, "has_onednn", lambda: False)
    backend = open_backend(graph, "cpu", precision)
    lowered = precision == "auto" and onednn and cpu.has_native_bfloat16()
    assert backend.precision == ("bfloat16" if lowered else "float32")
    assert_matches(backend, graph, 2 * graph.cpu_chunk + 1, backend.precision)


def test_the_callers_module_and_threads_are_left_alone(point_graph):
    point_graph.train()
    before, threads = copy.deepcopy(point_graph), torch.get_num_threads()
    outputs = open_backend(point_graph, "cpu", "auto")(point_graph.example_inputs(4))
    assert not outputs["moved"].requires_grad
    assert point_graph.training and repr(point_graph) == repr(before)
    torch.testing.assert_close(point_graph.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert torch.get_num_threads() == threads


def test_an_empty_batch_gives_empty_outputs(point_graph):
    outputs = open_backend(point_graph, "cpu", "auto")(point_graph.example_inputs(0))
    assert outputs["moved"].shape == (0, 50, 3) and outputs["centres"].shape == (0, 12)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"extra": torch.zeros(2)}, "the model takes"),
        ({"time": torch.zeros(3, 1)}, r"time must be torch.float32 of shape \(2, 1\)"),
        ({"time": torch.zeros(2, 1).double()}, "not torch.float64"),
    ],
)
def test_wrong_inputs_are_named(point_graph, change, cause):
    with pytest.raises(BackendError, match=cause):
        open_backend(point_graph, "cpu", "auto")(point_graph.example_inputs(2) | change)


def test_only_layers_are_lowered():
    def function(x, stack):
        hidden = stack(x)
        assert hidden.dtype == torch.bfloat16
        return hidden, x @ x.T

    x = torch.randn(5, 4, generator=torch.Generator().manual_seed(0))
    module = Wrapped(function, stack=nn.Sequential(nn.Linear(4, 4), nn.ReLU()))
    hidden, product = for_inference(module, CPU, torch.bfloat16)(x)
    assert hidden.dtype == torch.float32 and torch.equal(product, x @ x.T)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_shared_layers_siblings_and_attention_keep_their_meaning(precision):
    def function(x, linear, relu, stack, attention):
        # `relu` is listed after `linear`, but does not follow it.
        return linear(x), relu(x), stack(x), attention(x, key=x, value=x)[0]

    torch.manual_seed(0)
    linear, relu = nn.Linear(8, 8), nn.ReLU()
    stack = nn.Sequential(linear, relu, linear, nn.GroupNorm(2, 4), relu, linear)
    attention = nn.MultiheadAttention(8, 2)
    module = Wrapped(function, linear=linear, relu=relu, stack=stack, attention=attention)
    x = torch.randn(6, 4, 8)
    outputs = for_inference(module, CPU, getattr(torch, precision))(x)
    for actual, expected in zip(outputs, module(x), strict=True):
        assert relative_error(actual, expected.detach()) <= TOLERANCES[precision]

import re

import pytest
import torch
from torch import nn

from pc_enhance.models.graph import Graph
from pc_enhance.ops import points as ops
from pc_enhance.ops import reference
from pc_enhance.ops.native import source_folder

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

from pc_enhance.backends.onnx.export import export_onnx  # noqa: E402
from pc_enhance.backends.onnx.nodes import DOMAIN, with_standard_operators  # noqa: E402


class Operators(Graph):
    input_names = ("points",)
    output_names = ("sampled", "nearest", "inside")

    def __init__(self, implementation, count):
        super().__init__()
        self.ops, self.count = implementation, count

    def __deepcopy__(self, memo):
        return self

    def forward(self, points):
        queries = points[:, :5] + torch.arange(5.0)[:, None]
        return (
            self.ops.farthest_points(points, self.count),
            self.ops.nearest_neighbours(points, queries, points.shape[1] // 20 * self.count),
            self.ops.ball_query(points, queries, self.count, 2.0),
        )

    def example_inputs(self, batch):
        random = torch.Generator().manual_seed(0)
        return {"points": torch.randint(3, (batch, 20, 3), generator=random).float()}


class Rotating(Graph):
    """Matrix products of geometry, beside layers that share their weights."""

    input_names = ("points",)
    output_names = ("rotated", "features")

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 3)
        self.register_buffer("shift", torch.tensor([1000.1, 0, 0]))

    def forward(self, points):
        hidden = self.layer(points).relu()
        return points @ points[:, :3], (hidden + self.layer(hidden)) + self.shift

    def example_inputs(self, batch):
        return {"points": torch.rand(batch, 6, 3, generator=torch.Generator().manual_seed(0))}


def in_onnxruntime(model):
    standard = with_standard_operators(model)
    onnx.checker.check_model(standard, full_check=True)
    assert {node.domain for node in standard.graph.node} == {""}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(standard.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]

    def run(inputs):
        outputs = session.run(None, {name: x.numpy() for name, x in inputs.items()})
        return dict(zip(names, map(torch.from_numpy, outputs), strict=True))

    return run


def types_of(model):
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    values = (*graph.input, *graph.value_info, *graph.output)
    return {value.name: value.type.tensor_type.elem_type for value in values}


@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_exports_match_pytorch_at_other_batch_sizes(graph, assert_matches, precision):
    run = in_onnxruntime(export_onnx(graph, half=precision == "float16"))
    for rows in (1, min(37, graph.cpu_chunk + 1)):
        assert_matches(run, graph, rows, precision)


@pytest.mark.parametrize("count", [1, 7, 25])
def test_standard_operators_keep_ties_and_padding(count):
    graph = Operators(ops, count)
    inputs = graph.example_inputs(3)
    outputs = in_onnxruntime(export_onnx(graph, half=False))(inputs)
    expected = Operators(reference, count)(inputs["points"])
    torch.testing.assert_close(tuple(outputs.values()), expected, rtol=0, atol=0)


def test_half_lowers_every_layer_and_no_operator(graph):
    model = export_onnx(graph, half=True)
    types = types_of(model)
    layers = [node for node in model.graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    assert {types[node.output[0]] for node in layers} == {onnx.TensorProto.FLOAT16}
    clouds = [name for node in model.graph.node if node.domain == DOMAIN for name in node.input]
    assert all(types[name] == onnx.TensorProto.FLOAT for name in clouds)


def test_half_casts_only_at_the_edges_and_spares_geometry():
    torch.manual_seed(0)
    graph = Rotating()
    model = export_onnx(graph, half=True)
    widening = [
        node
        for node in model.graph.node
        if node.op_type == "Cast" and node.attribute[0].i == onnx.TensorProto.FLOAT
    ]
    assert len(widening) == 1

    inputs = graph.example_inputs(4)
    rotated, features = graph(inputs["points"])
    outputs = in_onnxruntime(model)(inputs)
    torch.testing.assert_close(outputs["rotated"], rotated, rtol=0, atol=1e-6)
    torch.testing.assert_close(outputs["features"], features, rtol=0, atol=1e-2)


def test_plugin_nodes_match_the_plugins_sources(point_graph):
    folder = source_folder() / "plugins"
    operators, plugin = (folder / "operators.h").read_text(), (folder / "plugin.h").read_text()
    kinds = {"INT32": onnx.AttributeProto.INT, "FLOAT32": onnx.AttributeProto.FLOAT}
    fields = [
        (name, kinds[kind]) for name, kind in re.findall(r'\{"(\w+)",.*?Type::k(\w+)', plugin)
    ]
    declared = {
        name: (int(inputs), dict(fields if has_radius == "true" else fields[:1]))
        for name, inputs, has_radius in re.findall(
            r'kName = "(\w+)".*?kInputs = (\d).*?kHasRadius = (\w+)', operators, re.DOTALL
        )
    }

    exported = {}
    for node in export_onnx(point_graph, half=True).graph.node:
        if node.domain == DOMAIN:
            attributes = {attribute.name: attribute for attribute in node.attribute}
            assert f'kVersion = "{attributes.pop("plugin_version").s.decode()}"' in plugin
            assert f'kNamespace = "{attributes.pop("plugin_namespace").s.decode()}"' in plugin
            exported[node.op_type] = (len(node.input), {n: a.type for n, a in attributes.items()})
    assert exported == declared and len(declared) == 3

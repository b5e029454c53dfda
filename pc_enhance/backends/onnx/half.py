"""Lowers an ONNX model's linear and convolution layers to float16.

TensorRT takes each layer's precision from the types in the file. Activations stay in float16
through nodes that only move, add or compare them. All else, geometry included, keeps float32.
"""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

_LAYERS = {"Conv", "Gemm", "MatMul"}
#: These follow the type of their first input.
_FOLLOW_FIRST = {
    *("Relu", "LeakyRelu", "ReduceMax", "MaxPool", "Gather", "GatherElements", "Slice", "Split"),
    *("Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze", "Expand", "Tile", "Identity"),
}
#: These stay in float16 if all of their inputs are.
_FOLLOW_ALL = {"Add", "Sub", "Max", "Min", "Concat"}


def lower_to_half(model: onnx.ModelProto) -> None:
    """Rewrite `model` in place. Its inputs and outputs keep their types."""
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    weights = {name for name, tensor in stored.items() if tensor.data_type == TensorProto.FLOAT}
    # Every value keeps its name and type; those in `twins` also exist in float16.
    twins: set[str] = set()
    computed_in_half: set[str] = set()
    awaiting_bias: set[str] = set()
    nodes: list[NodeProto] = []

    def twin(name: str) -> str:
        if name not in twins:
            twins.add(name)
            if name in stored:
                values = numpy_helper.to_array(stored[name]).astype(np.float16)
                graph.initializer.append(numpy_helper.from_array(values, _half(name)))
            else:
                nodes.append(_cast(name, _half(name), TensorProto.FLOAT16))
        return _half(name)

    def inputs_to_lower(node: NodeProto) -> int:
        inputs = set(node.input)
        is_layer = node.op_type in _LAYERS and node.input[1] in weights
        is_bias = node.op_type == "Add" and bool(inputs & awaiting_bias and inputs & weights)
        is_attention = node.op_type == "MatMul" and bool(inputs & computed_in_half)
        if is_layer or is_bias or is_attention:
            return len(node.input)
        if node.op_type in _FOLLOW_ALL and inputs <= computed_in_half:
            return len(node.input)
        return int(node.op_type in _FOLLOW_FIRST and node.input[0] in computed_in_half)

    for original in graph.node:
        node = NodeProto()
        node.CopyFrom(original)
        # The exporter shares equal weights through these.
        if node.op_type in ("Identity", "Transpose") and node.input[0] in weights:
            weights.update(node.output)
        if node.op_type == "Shape" and node.input[0] in computed_in_half:
            node.input[0] = _half(node.input[0])
        lowered = inputs_to_lower(node)
        for place in range(lowered):
            node.input[place] = node.input[place] and twin(node.input[place])
        nodes.append(node)
        if lowered:
            for place, name in enumerate(original.output):
                node.output[place] = _half(name)
                nodes.append(_cast(_half(name), name, TensorProto.FLOAT))
            twins.update(original.output)
            computed_in_half.update(original.output)
            if node.op_type == "MatMul":
                awaiting_bias.update(original.output)
    _keep_needed(graph, nodes)


def _half(name: str) -> str:
    return f"{name}/half"


def _cast(source: str, target: str, to: int) -> NodeProto:
    return helper.make_node("Cast", [source], [target], name=f"{target}/cast", to=to)


def _keep_needed(graph: onnx.GraphProto, nodes: list[NodeProto]) -> None:
    needed = {output.name for output in graph.output}
    kept = []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            kept.append(node)
            needed.update(_reads(node))
    del graph.node[:]
    graph.node.extend(reversed(kept))
    for entries in (graph.initializer, graph.value_info):
        for place in reversed(range(len(entries))):
            if entries[place].name not in needed:
                del entries[place]


def _reads(node: NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)

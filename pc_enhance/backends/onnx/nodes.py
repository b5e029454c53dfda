"""The point operators in ONNX: as plugin nodes, and spelled out in standard operators."""

from collections.abc import Callable
from typing import Any

import onnx
import onnx.inliner
import onnx.parser
import torch
from torch.onnx import symbolic_helper

import pc_enhance.ops.points  # noqa: F401  (defines the operators)

OPSET = 17
DOMAIN = "pc_enhance"

#: Each torch operator's plugin and its fields, as in trt_plugins/plugins/operators.h.
PLUGINS = {
    "farthest_points": ("PcEnhanceFarthestPoints", {"count": "i"}),
    "nearest_neighbours": ("PcEnhanceNearestNeighbours", {"count": "i"}),
    "ball_query": ("PcEnhanceBallQuery", {"count": "i", "radius": "f"}),
}

_CONSTANTS = """
    zero = Constant<value_ints = [0]>()
    one = Constant<value_ints = [1]>()
    two = Constant<value_ints = [2]>()
    infinity = Constant<value_floats = [inf]>()
    wanted = Constant<value_int: int = @count>()
    wanted_1d = Unsqueeze(wanted, zero)
    size = Shape<start = 1, end = 2>(points)
"""

# (B, N, 3), (B, M, 3) -> (B, M, N), summed in the kernels' order.
_DISTANCES = """
    from_points = Unsqueeze(points, one)
    to_queries = Unsqueeze(queries, two)
    offsets = Sub(from_points, to_queries)
    squares = Mul(offsets, offsets)
    x_axis = Constant<value_int = 0>()
    y_axis = Constant<value_int = 1>()
    z_axis = Constant<value_int = 2>()
    xx = Gather<axis = 3>(squares, x_axis)
    yy = Gather<axis = 3>(squares, y_axis)
    zz = Gather<axis = 3>(squares, z_axis)
    planar = Add(xx, yy)
    distances = Add(planar, zz)
"""

# The places of the smallest finite `keys`, padded with the first. TopK ties go to the lower index.
_SMALLEST = """
    padding = Concat<axis = 0>(zero, zero, zero, zero, zero, wanted_1d)
    filler = Squeeze(infinity)
    enough = Pad(keys, padding, filler)
    smallest, order = TopK<axis = 2, largest = 0>(enough, wanted_1d)
    found = Less(smallest, infinity)
    found_or_zero = Where(found, order, zero)
    first = Slice(found_or_zero, zero, one, two)
    padded = Where(found, order, first)
    indices = Cast<to = 6>(padded)
"""

_PLACES = """
    ones = ConstantOfShape<value = float[1] {1}>(size)
    along = Squeeze(zero)
    places = CumSum<exclusive = 1>(ones, along)
"""

_FUNCTIONS = [
    f"""PcEnhanceNearestNeighbours<count>(points, queries) => (indices) {{
        {_CONSTANTS} {_DISTANCES}
        keys = Identity(distances)
        {_SMALLEST}
    }}""",
    f"""PcEnhanceBallQuery<count, radius>(points, queries) => (indices) {{
        {_CONSTANTS} {_DISTANCES} {_PLACES}
        reach = Constant<value_float: float = @radius>()
        squared_reach = Mul(reach, reach)
        inside = Less(distances, squared_reach)
        keys = Where(inside, places, infinity)
        {_SMALLEST}
    }}""",
    f"""PcEnhanceFarthestPoints<count>(points) => (indices) {{
        {_CONSTANTS} {_PLACES}
        taken = Constant<value_floats = [-1.0]>()
        always = Constant<value = bool {{1}}>()
        three = Constant<value_ints = [3]>()
        batch = Shape<end = 1>(points)
        gaps_shape = Concat<axis = 0>(batch, one, size)
        query_shape = Concat<axis = 0>(batch, one, three)
        first_gaps = Expand(infinity, gaps_shape)
        last_gaps, samples = Loop(wanted, always, first_gaps) <
            body = sample (int64 step, bool go, float[?, 1, ?] gaps)
                => (bool go_on, float[?, 1, ?] next_gaps, int64[?] sampled) {{
                go_on = Identity(go)
                latest = ArgMax<axis = 2>(gaps)
                latest_xyz = Expand(latest, query_shape)
                queries = GatherElements<axis = 1>(points, latest_xyz)
                {_DISTANCES}
                narrowed = Min(gaps, distances)
                latest_place = Cast<to = 1>(latest)
                is_latest = Equal(places, latest_place)
                next_gaps = Where(is_latest, taken, narrowed)
                sampled = Reshape(latest, batch)
            }}
        >
        by_cloud = Transpose<perm = [1, 0]>(samples)
        indices = Cast<to = 6>(by_cloud)
    }}""",
]


def register_plugin_nodes() -> None:
    """Tell torch's exporter to write each point operator as its plugin's node."""
    for operator, (plugin, fields) in PLUGINS.items():
        symbolic = _symbolic(plugin, fields)
        torch.onnx.register_custom_op_symbolic(f"pc_enhance::{operator}", symbolic, OPSET)


def uses_plugins(model: onnx.ModelProto) -> bool:
    return any(node.domain == DOMAIN for node in model.graph.node)


def with_standard_operators(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same model for any ONNX runtime. It is slow, and holds every pairwise distance."""
    if not uses_plugins(model):
        return model
    defined = onnx.ModelProto()
    defined.CopyFrom(model)
    header = f'<domain: "{DOMAIN}", opset_import: ["": {OPSET}]>'
    defined.functions.extend(onnx.parser.parse_function(header + text) for text in _FUNCTIONS)
    return onnx.inliner.inline_local_functions(defined)


def _symbolic(plugin: str, fields: dict[str, str]) -> Callable[..., Any]:
    # torch 2.4 needs the first annotation to be a class, which Any is not in Python 3.10.
    def write_node(context: object, *arguments: Any) -> Any:
        graph: Any = context
        clouds, settings = arguments[: -len(fields)], arguments[-len(fields) :]
        attributes = {
            f"{name}_{kind}": symbolic_helper._get_const(value, kind, name)
            for (name, kind), value in zip(fields.items(), settings, strict=True)
        }
        indices = graph.op(
            f"{DOMAIN}::{plugin}",
            *clouds,
            plugin_version_s="1",
            plugin_namespace_s="",
            **attributes,
        )
        # The exporter cannot infer the type of a node that it does not know.
        leading = symbolic_helper._get_tensor_sizes(clouds[-1]) or [None, None]
        sizes = [*leading[: len(clouds)], attributes["count_i"]]
        indices.setType(clouds[0].type().with_dtype(torch.int32).with_sizes(sizes))
        return graph.op("Cast", indices, to_i=onnx.TensorProto.INT64)

    return write_node

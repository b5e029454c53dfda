import pytest
import torch
from torch import nn

from pc_enhance.models.graph import Graph
from pc_enhance.ops.points import ball_query, farthest_points, gather_points, nearest_neighbours


class PointGraph(Graph):
    """All three operators, and each kind of layer that a back end treats in its own way."""

    input_names = ("points", "time")
    output_names = ("moved", "centres")
    cpu_chunk = 3
    buckets = (2, 8)

    def __init__(self):
        super().__init__()
        self.local = nn.Sequential(nn.Conv2d(3, 16, 1), nn.BatchNorm2d(16), nn.ReLU())
        self.clock = nn.Sequential(nn.Linear(1, 16), nn.ReLU(), nn.Linear(16, 16, bias=False))
        self.norm = nn.LayerNorm(16)
        self.head = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 3))

    def forward(self, points, time):
        chosen = farthest_points(points, 12)
        centres = gather_points(points, chosen)
        offsets = gather_points(points, ball_query(points, centres, 8, 0.4)) - centres[:, :, None]
        features = self.local(offsets.permute(0, 3, 1, 2)).amax(3).transpose(1, 2)
        features = self.norm(features + self.clock(time)[:, None])
        spread = gather_points(features, nearest_neighbours(centres, points, 3)).mean(2)
        return 0.1 * points + self.head(spread), chosen

    def example_inputs(self, batch):
        random = torch.Generator().manual_seed(0)
        return {
            "points": torch.rand(batch, 50, 3, generator=random),
            "time": torch.rand(batch, 1, generator=random),
        }


def ranked_graph():
    """The paper's PointCFormer, which ranks its queries, at a size that builds in seconds."""
    from pc_enhance.models.pointcformer.config import PointCFormerConfig, VehicleConfig
    from pc_enhance.models.pointcformer.graph import CompletionGraph
    from pc_enhance.models.pointcformer.network import PointCFormer

    torch.manual_seed(0)
    changes = {"context": 0, "input_candidates": 32, "encoder_blocks": 1, "decoder_blocks": 1}
    return CompletionGraph(PointCFormer(PointCFormerConfig(**dict(VehicleConfig()) | changes)))


@pytest.fixture
def point_graph():
    torch.manual_seed(0)
    return PointGraph().eval()


@pytest.fixture(params=["points", "lidar", "surface", "pufm", "pufm_w_attn", "vehicle", "ranked"])
def graph(request):
    if request.param == "points":
        return request.getfixturevalue("point_graph")
    pytest.importorskip("pydantic")
    from pc_enhance.config import UpsampleConfig
    from pc_enhance.pipelines.loading import load_graph

    if request.param == "ranked":
        return ranked_graph()
    if request.param.startswith("pufm"):
        path = request.getfixturevalue("pufm_file")(request.param)
        graph = load_graph(UpsampleConfig(model=str(path), steps=1))
        # Each bucket takes seconds to build, or to compare with the CPU.
        graph.buckets = graph.buckets[:1]
        return graph
    return load_graph(UpsampleConfig(model=request.param))


@pytest.fixture
def assert_matches():
    """Compare `run(inputs) -> outputs` with the graph itself, at the precision's tolerance."""
    from pc_enhance.backends.check import TOLERANCES, relative_error

    def compare(run, graph, rows, precision):
        inputs = graph.example_inputs(rows)
        with torch.no_grad():
            expected = graph(*(inputs[name] for name in graph.input_names))
        outputs = run(inputs)
        outputs = tuple(torch.as_tensor(outputs[name]).cpu() for name in graph.output_names)
        for found, wanted in zip(graph.in_order_of(outputs, expected), expected, strict=True):
            assert relative_error(found, wanted) <= TOLERANCES[precision]

    return compare

import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pc_enhance.errors import CloudError
from pc_enhance.ops import cuda, reference
from pc_enhance.ops import points as ops

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)

KINDS = {
    "spread": lambda x: x,
    "grid": lambda x: (2 * x).round(),
    "one place": lambda x: 0 * x + 1,
    "line": lambda x: x.sort(1).values * torch.tensor([1.0, 0, 0]),
    "far away": lambda x: x + 1e5,
    "zero padded": lambda x: x * (torch.arange(x.shape[1]) < x.shape[1] // 3)[:, None],
}
# On both sides of the sizes at which the trees and the kernels change course.
SIZES = [1, 2, 5, 31, 32, 33, 64, 65, 256, 257, 700, 2047, 2048, 2500]
COUNTS = st.sampled_from([1, 2, 3, 16, 32, 33, 70, 129, 300])


def cloud(batch, size, seed=0, kind="spread"):
    return KINDS[kind](torch.randn(batch, size, 3, generator=torch.Generator().manual_seed(seed)))


@st.composite
def clouds_and_queries(draw):
    batch, seed = draw(st.integers(1, 3)), draw(st.integers(0, 999))
    kind = draw(st.sampled_from(list(KINDS)))
    points = cloud(batch, draw(st.sampled_from(SIZES)), seed, kind)
    others = cloud(batch, draw(st.integers(1, 20)), seed + 1, kind)
    return points, torch.cat([points[:, :7], others], 1)


def line(*xs):
    return torch.tensor([[[x, 0.0, 0.0] for x in xs]])


@pytest.mark.parametrize("implementation", [reference, ops])
def test_known_answers(implementation):
    points = line(0, 1, -4, 4, 1)
    assert implementation.farthest_points(points, 7).tolist() == [[0, 2, 3, 1, 4, 0, 0]]
    assert implementation.nearest_neighbours(points, line(2), 7).tolist() == [
        [[1, 4, 0, 3, 2, 1, 1]]
    ]
    assert implementation.ball_query(points, line(3, 2, 99), 4, 2.0).tolist() == [
        [[3, 3, 3, 3], [1, 4, 1, 1], [0, 0, 0, 0]]
    ]


@on_each_device
@seeded
@given(data=clouds_and_queries(), count=COUNTS)
def test_farthest_points_match_the_reference(device, data, count):
    points, _ = data
    indices = ops.farthest_points(points.to(device), count)
    assert torch.equal(indices.cpu(), reference.farthest_points(points, count))


@on_each_device
@seeded
@given(data=clouds_and_queries(), count=COUNTS)
def test_nearest_neighbours_match_the_reference(device, data, count):
    points, queries = data
    indices = ops.nearest_neighbours(points.to(device), queries.to(device), count)
    assert torch.equal(indices.cpu(), reference.nearest_neighbours(points, queries, count))


@on_each_device
@seeded
@given(data=clouds_and_queries(), count=COUNTS, radius=st.sampled_from([0, 0.3, 1, 2, 50]))
def test_ball_query_matches_the_reference(device, data, count, radius):
    points, queries = data
    indices = ops.ball_query(points.to(device), queries.to(device), count, radius)
    assert torch.equal(indices.cpu(), reference.ball_query(points, queries, count, radius))


@on_each_device
@pytest.mark.parametrize("batch", [1, 5])
def test_work_that_is_shared_out_matches_the_reference(device, batch, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    few, many = cloud(batch, 40), cloud(batch, 9001, seed=1)
    indices = ops.nearest_neighbours(few.to(device), many.to(device), 4)
    assert torch.equal(indices.cpu(), reference.nearest_neighbours(few, many, 4))
    indices = ops.farthest_points(many.to(device), 30)
    assert torch.equal(indices.cpu(), reference.farthest_points(many, 30))


@on_each_device
@pytest.mark.parametrize(
    ("name", "size", "queries", "settings"),
    [
        ("farthest_points", 17_000, None, (16_385,)),
        ("nearest_neighbours", 131_073, 131_073, (2,)),
        ("nearest_neighbours", 40_000, 33_000, (97,)),
        ("ball_query", 131_073, 131_073, (2, 0.02)),
    ],
)
def test_a_gpu_leaves_large_calls_to_the_tree(monkeypatch, device, name, size, queries, settings):
    monkeypatch.delattr(cuda, "_kernels")
    clouds = [cloud(1, count, seed) for seed, count in enumerate((size, queries)) if count]
    expected = getattr(ops, name)(*clouds, *settings)
    found = torch.full_like(expected, -1, device=device)
    getattr(cuda, name)(found, *(x.to(device) for x in clouds), *settings)
    assert torch.equal(found.cpu(), expected)


@on_each_device
def test_sampling_a_whole_cloud_of_duplicates_takes_each_point_once(device):
    indices = ops.farthest_points(cloud(1, 3000, kind="grid").to(device), 3000)
    assert indices[0].sort().values.tolist() == list(range(3000))


@on_each_device
@pytest.mark.parametrize("bad", [torch.nan, -torch.nan, torch.inf, -torch.inf, 3e38])
def test_indices_stay_in_range_for_any_coordinates(device, bad):
    points = cloud(2, 2100).to(device)
    points[0, ::3, 0] = points[1] = bad
    for indices in (
        ops.farthest_points(points, 2100),
        ops.nearest_neighbours(points, points[:, :30], 40),
        ops.ball_query(points, points[:, :30], 40, 1.0),
    ):
        assert indices.min() >= 0 and indices.max() < 2100


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_any_float_type_and_layout_is_searched_in_float32(device, dtype):
    points = torch.randn(2, 3, 90, generator=torch.Generator().manual_seed(0)).to(dtype).mT
    given_points = points.to(device).requires_grad_()
    with torch.autocast(device):
        indices = ops.nearest_neighbours(given_points, given_points[:, ::2], 5)
    assert torch.equal(indices.cpu(), reference.nearest_neighbours(points, points[:, ::2], 5))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_empty_batches_and_queries(device):
    points = cloud(2, 9).to(device)
    assert ops.farthest_points(points[:0], 4).shape == (0, 4)
    assert ops.ball_query(points, points[:, :0], 4, 1.0).shape == (2, 0, 4)


@pytest.mark.parametrize(
    ("points", "queries", "count", "radius", "cause"),
    [
        ((9, 3), (1, 9, 3), 1, 1, r"points must have shape \(batch, n, 3\), not \(9, 3\)"),
        ((1, 9, 3), (1, 9, 4), 1, 1, "queries must have shape"),
        ((2, 9, 3), (1, 9, 3), 1, 1, "2 clouds of points, but 1"),
        ((1, 0, 3), (1, 9, 3), 1, 1, "at least one point"),
        ((1, 9, 3), (1, 9, 3), 0, 1, "count must be at least 1"),
        ((1, 9, 3), (1, 9, 3), 1, -1, "radius"),
        ((1, 9, 3), (1, 9, 3), 1, torch.nan, "radius"),
    ],
)
def test_bad_arguments_name_their_cause(points, queries, count, radius, cause):
    with pytest.raises(CloudError, match=cause):
        ops.ball_query(torch.zeros(points), torch.zeros(queries), count, radius)


def test_gathering_takes_each_clouds_own_rows():
    values = torch.arange(12.0).view(2, 3, 2)
    gathered = ops.gather_points(values, torch.tensor([[[2, 0]], [[1, 1]]]))
    assert gathered.tolist() == [[[[4, 5], [0, 1]]], [[[8, 9], [8, 9]]]]


def test_numba_loads_only_when_an_operator_runs():
    script = "import sys, pc_enhance.ops.points, pc_enhance.backends.select; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "onnx", "tensorrt", "pycuda", "pydantic"} & set(modules)

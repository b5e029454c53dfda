from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest
import torch

from pc_enhance.backends import replay
from pc_enhance.backends.select import open_backend

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
needs_tensorrt = pytest.mark.skipif(not find_spec("tensorrt"), reason="needs TensorRT")
on_each_backend = pytest.mark.parametrize(
    "name", ["cuda", pytest.param("tensorrt", marks=needs_tensorrt)]
)


@pytest.fixture
def counted(point_graph):
    """A replayed doubling, and the list of its real calls."""
    calls = []

    def double(x):
        calls.append(len(x))
        return (2 * x,)

    return open_backend(point_graph, "cuda", "auto").replay(double), calls


@on_each_backend
@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_every_batch_size_matches_the_cpu(graph, assert_matches, name, precision):
    backend = open_backend(graph, name, precision)
    for rows in (graph.buckets[0] + 1, graph.buckets[-1] + 1, graph.buckets[0]):
        assert_matches(backend, graph, rows, backend.precision)


@on_each_backend
def test_a_back_end_can_be_called_inside_a_replay(graph, assert_matches, name, caplog):
    backend = open_backend(graph, name, "auto")
    replayed = backend.replay(
        lambda *inputs: tuple(backend(dict(zip(graph.input_names, inputs, strict=True))).values())
    )

    def run(inputs):
        tensors = [backend.upload(inputs[name]) for name in graph.input_names]
        replayed(*(tensor.flip(0) for tensor in tensors))
        return dict(zip(graph.output_names, backend.download(*replayed(*tensors)), strict=True))

    assert_matches(run, graph, graph.buckets[-1] + 3, backend.precision)
    assert "without a CUDA graph" not in caplog.text


@on_each_backend
def test_another_thread_may_take_a_back_end_over(point_graph, assert_matches, name):
    backend = open_backend(point_graph, name, "auto")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(assert_matches, backend, point_graph, 5, backend.precision).result()


def test_a_replay_runs_no_python_and_leaves_earlier_results_alone(counted):
    double, calls = counted
    with torch.inference_mode():
        (first,) = double(torch.ones(3, device="cuda"))
    calls.clear()
    (second,) = double(torch.full((3,), 5.0, device="cuda"))
    assert not calls and first.tolist() == [2, 2, 2] and second.tolist() == [10, 10, 10]


def test_shapes_past_the_limit_run_directly(counted, monkeypatch):
    monkeypatch.setattr(replay, "MOST_RECORDINGS", 1)
    double, calls = counted
    for size in (1, 2, 2):
        assert double(torch.ones(size, device="cuda"))[0].tolist() == [2] * size
    assert calls.count(2) == 2


def test_a_function_that_waits_for_the_gpu_runs_directly(point_graph, caplog):
    positive = open_backend(point_graph, "cuda", "auto").replay(lambda x: (x[x > 0],))
    for values, expected in (([1, -1], [1]), ([2, 3], [2, 3])):
        assert positive(torch.tensor(values, device="cuda"))[0].tolist() == expected
    assert "without a CUDA graph" in caplog.text

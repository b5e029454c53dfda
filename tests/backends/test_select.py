import logging

import pytest
import torch

from pc_enhance.backends import gpu, select
from pc_enhance.backends.base import NotInstalledError
from pc_enhance.backends.check import relative_error
from pc_enhance.backends.cpu import CpuBackend
from pc_enhance.errors import BackendError, ConfigError


class Right(CpuBackend):
    name = "right"


class Wrong(CpuBackend):
    def _run(self, inputs):
        moved, centres = super()._run(inputs)
        return 1.2 * moved, centres


class Stuck(CpuBackend):
    first = None

    def _run(self, inputs):
        self.first = self.first or super()._run(inputs)
        return self.first


def failing(error):
    def open_(graph, allow_16_bits):
        raise error

    return open_


@pytest.fixture
def offer(monkeypatch):
    def replace(**backends):
        for name, backend in backends.items():
            monkeypatch.setitem(select.BACKENDS, name, backend)

    return replace


def test_auto_takes_the_first_that_works(point_graph, offer):
    offer(tensorrt=Right, cuda=CpuBackend)
    assert select.open_backend(point_graph, "auto", "auto").name == "right"


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (Wrong, "'moved' differs from the CPU's"),
        (Stuck, "differs from the CPU's"),
        (failing(RuntimeError("out of memory\nmore")), "RuntimeError: out of memory; run"),
    ],
)
def test_a_broken_back_end_is_passed_over_loudly(point_graph, offer, caplog, broken, cause):
    offer(tensorrt=broken, cuda=Right)
    assert select.open_backend(point_graph, "auto", "auto").name == "right"
    (record,) = caplog.records
    assert record.levelno == logging.WARNING and cause in record.getMessage()
    with pytest.raises(BackendError, match=f"the tensorrt back end failed: .*{cause}"):
        select.open_backend(point_graph, "tensorrt", "auto")


def test_absent_back_ends_are_passed_over_quietly(point_graph, offer, caplog):
    offer(tensorrt=failing(NotInstalledError("none")), cuda=failing(NotInstalledError("none")))
    assert select.open_backend(point_graph, "auto", "auto").name == "cpu"
    assert not caplog.records


@pytest.mark.parametrize("name", ["tensorrt", "cuda"])
def test_a_missing_gpu_is_told_from_one_that_torch_cannot_use(
    point_graph, name, monkeypatch, tmp_path
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(gpu, "_SIGNS_OF_A_GPU", [tmp_path / "nvidiactl"])
    with pytest.raises(NotInstalledError, match=r"no NVIDIA GPU.*backend=cpu"):
        select.open_backend(point_graph, name, "auto")
    (tmp_path / "nvidiactl").touch()
    with pytest.raises(BackendError, match=r"failed: torch .* was built without CUDA"):
        select.open_backend(point_graph, name, "auto")


def test_an_unknown_name_is_refused(point_graph):
    with pytest.raises(ConfigError, match="'tpu'"):
        select.open_backend(point_graph, "tpu", "auto")


def test_the_error_forgives_a_few_outliers_but_no_nan():
    expected = torch.full((100,), 2.0)
    actual = expected + 0.5
    actual[0] = 99
    assert relative_error(actual, expected) == 0.25
    actual[0] = torch.nan
    assert relative_error(actual, expected) == torch.inf
    assert relative_error(torch.tensor([1001]), torch.tensor([1000])) == 1

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from pc_enhance import load_model
from pc_enhance.errors import WeightsError
from pc_enhance.models.pufm.lidar import LidarConfig, LidarNet
from pc_enhance.models.weights import weight_file_bytes


@pytest.fixture
def saved(tmp_path):
    net = LidarNet(LidarConfig(widths=(24, 16), head_width=8, ghost_cost=3))
    path = tmp_path / "own.safetensors"
    path.write_bytes(weight_file_bytes(net))
    return net, path


def test_a_weight_file_carries_its_config(saved):
    net, path = saved
    loaded = load_model(path)
    assert loaded.config == net.config
    assert not loaded.training
    torch.testing.assert_close(loaded.state_dict(), net.state_dict(), rtol=0, atol=0)


def test_loading_leaves_the_random_stream_alone():
    before = torch.get_rng_state()
    load_model("lidar")
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": "2"}, "format version 2"),
        ({"format_version": None}, "no format version"),
        ({"model": "other"}, "unknown model"),
        ({"config": '{"widths": [9]}'}, "do not fit"),
        ({"config": '{"widths": [-1]}'}, "do not fit"),
        ({"config": "{"}, "do not fit"),
    ],
)
def test_wrong_metadata_names_the_file_and_cause(saved, change, cause):
    _, path = saved
    with safe_open(path, "pt") as file:
        metadata = {key: value for key, value in (file.metadata() | change).items() if value}
    other = path.with_name("changed.safetensors")
    save_file(load_file(path), other, metadata)
    with pytest.raises(WeightsError, match=f"changed.safetensors.*{cause}"):
        load_model(other)


def test_damaged_and_missing_files(saved):
    net, path = saved
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(WeightsError, match="not a readable"):
        load_model(path)
    net.condition.weight.data[0, 0] = torch.nan
    path.write_bytes(weight_file_bytes(net))
    with pytest.raises(WeightsError, match="not finite"):
        load_model(path)
    with pytest.raises(WeightsError, match="no such weight file"):
        load_model("lidra")

import os
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree

from pc_enhance import Upsampler, load_model
from pc_enhance.errors import WeightsError
from pc_enhance.models.pufm.patches import upsample

#: Tensor names, shapes and outputs of the authors' networks. They are not ours to ship.
REFERENCE = Path(
    os.environ.get(
        "PC_ENHANCE_PUFM_REFERENCE", Path(__file__).parents[3] / "shared/pufm_checkpoint"
    )
)


def generated_tensor(key, shape):
    if key.endswith("num_batches_tracked"):
        return torch.tensor(0)
    u = np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, shape)
    if len(shape) > 1:
        return torch.tensor(u * np.sqrt(6 / shape[1])).float()
    return torch.tensor(1 + 0.5 * u if key.endswith(("weight", "running_var")) else 0.1 * u).float()


@pytest.mark.parametrize("name", ["pufm", "pufm_w_attn"])
def test_the_authors_outputs_are_reproduced(name, tmp_path):
    if not REFERENCE.is_dir():
        pytest.skip("needs the authors' outputs: set PC_ENHANCE_PUFM_REFERENCE to their folder")
    rows = [line.split("\t") for line in (REFERENCE / f"{name}.keys.tsv").read_text().splitlines()]
    shapes = {row[0]: [int(n) for n in row[-1].split("x") if n.isdigit()] for row in rows}
    torch.save({key: generated_tensor(key, shapes[key]) for key in shapes}, tmp_path / "a.pth")
    expected = np.load(REFERENCE / f"{name}.expected.npz")
    with torch.no_grad():
        velocity = load_model(tmp_path / "a.pth")(
            *map(torch.tensor, (expected["points"], expected["t"]))
        )
    assert np.abs(velocity.numpy() - expected["velocity"]).max() < 2e-4


@pytest.mark.parametrize(("name", "count"), [("pufm", 3_436_747), ("pufm_w_attn", 12_368_587)])
def test_the_networks_have_the_authors_sizes(pufm_file, name, count):
    assert sum(p.numel() for p in load_model(pufm_file(name)).parameters()) == count


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_pickled_code_is_refused_and_never_run(tmp_path):
    torch.save({"sa1.conv_blocks.0.0.weight": Trap(tmp_path / "ran")}, tmp_path / "a.pth")
    with pytest.raises(WeightsError, match="more than plain tensors"):
        load_model(tmp_path / "a.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ([1, 2], "not a state dict"),
        ({"other.weight": torch.ones(1)}, "not a state dict"),
        ({"sa1.conv_blocks.0.0.weight": torch.ones(1)}, "do not fit"),
    ],
)
def test_other_checkpoints_name_the_cause(tmp_path, contents, cause):
    torch.save(contents, tmp_path / "a.pth")
    with pytest.raises(WeightsError, match=cause):
        load_model(tmp_path / "a.pth")


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(("count", "ratio"), [(100, 2), (700, 4), (300, 7), (100, 32)])
def test_inference_covers_the_shape_at_any_ratio(sphere, count, ratio, whole):
    given = 50 + 3 * torch.from_numpy(sphere(count))[None]

    def sampler(clouds):
        assert float(clouds.norm(dim=2).max()) == pytest.approx(1, abs=1e-4)
        assert whole or clouds.shape[1] == 1024
        return clouds

    dense = upsample(sampler, given, ratio, whole)[0]
    assert dense.shape == (ratio * count, 3)
    assert ((dense - 50).norm(dim=1) - 3).abs().mean() < 0.25
    assert cKDTree(dense).query(given[0])[0].max() < 0.6


@pytest.mark.parametrize("whole_cloud", [False, True])
def test_the_product_keeps_measured_points_with_the_authors_file(pufm_file, sphere, whole_cloud):
    given = sphere(300)
    result = Upsampler(pufm_file("pufm_w_attn"), 3, steps=1, whole_cloud=whole_cloud).run(given)
    assert (result.model, len(result.points)) == ("pufm_w_attn", 900)
    assert result.points[:300].tobytes() == given.tobytes()
    assert np.array_equal(cKDTree(given).query(result.generated)[1], result.source_index)

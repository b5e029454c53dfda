import numpy as np
import pytest
import torch

trimesh = pytest.importorskip("trimesh")
pytest.importorskip("embreex")

from pc_enhance.errors import ConfigError  # noqa: E402
from pc_enhance.models.pointcformer.network import PointCFormer  # noqa: E402
from pc_enhance.ops.points import distances  # noqa: E402
from pc_enhance.simulation.plain_car import plain_car  # noqa: E402
from pc_enhance.training.completion_loss import completion_loss  # noqa: E402
from pc_enhance.training.recipe import VehicleRecipe  # noqa: E402
from pc_enhance.training.vehicle_corpus import VehicleCorpus  # noqa: E402


def recipe(batch):
    sources = [{"files": ["*.ply"]}]
    return VehicleRecipe(
        rounds=1, sources=sources, views_per_round=24, batches_per_round=2, batch=batch
    )


def write_car(folder, scale=1.0):
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(scale * plain_car())).export(folder / "car.ply")
    return folder


@pytest.fixture(scope="module")
def meshes(tmp_path_factory):
    return write_car(tmp_path_factory.mktemp("meshes"))


def test_returns_lie_on_the_truth_and_a_seed_repeats_them(meshes):
    corpus = VehicleCorpus(recipe(32), meshes)
    (batch, _), (again, other) = (corpus.batches(np.random.default_rng(0)) for _ in range(2))
    assert torch.equal(batch.partial, again.partial)
    assert not torch.equal(batch.partial, other.partial)
    errors = distances(batch.partial * batch.scale, batch.complete * batch.scale)
    assert errors[batch.partial.any(2)].median() < 0.05
    assert 0 < batch.context[:, -1].sum() < 16


def test_the_three_losses_fall_on_a_few_shapes(meshes):
    torch.manual_seed(0)
    settings = recipe(2)
    batch = VehicleCorpus(settings, meshes).batches(np.random.default_rng(0))[0]
    net, generator = PointCFormer(settings.network), torch.Generator()
    optimizer, history = torch.optim.Adam(net.parameters(), 1e-3), []
    for _ in range(40):
        history.append(completion_loss(settings, net, batch, generator))
        optimizer.zero_grad()
        history[-1]["loss"].backward()
        optimizer.step()
    assert all(history[-1][name] < 0.5 * history[0][name] for name in ("coarse", "dense"))
    assert history[-1]["denoise"] < history[0]["denoise"]


def test_a_missing_or_tiny_mesh_is_named(tmp_path):
    with pytest.raises(ConfigError, match="no such files"):
        VehicleCorpus(recipe(2), tmp_path)
    with pytest.raises(ConfigError, match=r"car\.ply.*metres"):
        VehicleCorpus(recipe(2), write_car(tmp_path, 0.001)).batches(np.random.default_rng(0))

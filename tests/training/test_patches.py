import json

import numpy as np
import pytest
import torch
import yaml

from pc_enhance import Upsampler, load_model
from pc_enhance.cli.main import main
from pc_enhance.errors import CloudError, ConfigError
from pc_enhance.training.patch_corpus import PatchCorpus
from pc_enhance.training.pufm_loss import pufm_loss
from pc_enhance.training.recipe import PufmRecipe, SurfaceRecipe, load_recipe

trimesh = pytest.importorskip("trimesh")


def train(folder, recipe):
    (folder / "own.yaml").write_text(yaml.safe_dump(recipe))
    options = ["--config", folder / "own.yaml", "--data-root", folder, "--out", folder / "run"]
    assert main(["train", *map(str, options)]) == 0
    return next(folder.glob("run/*.safetensors"))


@pytest.fixture
def patch_file(tmp_path):
    h5py = pytest.importorskip("h5py")
    xy = np.random.default_rng(0).uniform(-1, 1, (4, 1024, 2))
    dense = np.dstack([xy, 0.3 * xy.prod(2), np.ones((4, 1024, 3))])
    with h5py.File(tmp_path / "PUGAN_poisson_256_poisson_1024.h5", "w") as file:
        file["poisson_1024"], file["poisson_256"] = dense, dense[:, ::4]
    return tmp_path


@pytest.mark.parametrize("objective", ["sampler", "paper"])
def test_a_short_run_of_surface_learns_to_even_a_cloud_out(tmp_path, sphere, objective):
    from scipy.spatial import cKDTree

    trimesh.creation.icosphere(3).export(tmp_path / "ball.off")
    recipe = {"model": "surface", "network": {"widths": [48, 48]}, "objective": objective}
    recipe |= {
        "sources": [{"files": ["*.off"]}],
        "ratios": {4: 1},
        "patch": 640,
        "optimizer": "adam",
    }
    weights = train(tmp_path, recipe | {"rounds": 1, "batches_per_round": 150})
    assert weights.name == "surface.safetensors"

    from pc_enhance.evaluation.baselines import for_shapes

    given, probes = sphere(1000), sphere(8000, seed=1)
    methods = (for_shapes(4)["tangent planes"], Upsampler(weights, min_confidence=0))
    before, after = (np.mean(cKDTree(method(given)).query(probes)[0] ** 2) for method in methods)
    assert after < 0.9 * before


def test_pufm_trains_on_pugans_layout(patch_file):
    small = {"rounds": 1, "batches_per_round": 2, "batch": 2}
    weights = train(patch_file, load_recipe("pufm_pugan").model_dump(mode="json") | small)
    assert weights.name == "pufm_w_attn.safetensors"
    assert load_model(weights).sa1.bn_blocks[0][0].num_batches_tracked == 2


@pytest.mark.parametrize("stored_input", [False, True])
def test_alignment_shortens_the_paths_to_learn(patch_file, stored_input):
    class Still(torch.nn.Module):
        conv1 = torch.nn.Linear(1, 1)

        def forward(self, points, t):
            return 0 * points

    sources = [{"files": ["*.h5"], "stored_input": stored_input}]
    recipe = PufmRecipe(sources=sources, rounds=1, batches_per_round=1, batch=2)
    (batch,) = PatchCorpus(recipe, patch_file).batches(np.random.default_rng(0))
    nearest, emd, none = (
        pufm_loss(recipe.model_copy(update={"alignment": way}), Still(), batch, torch.Generator())
        for way in ("nearest", "emd", "none")
    )
    assert nearest["loss"] < emd["loss"] < 0.05 * none["loss"]


def test_depth_images_and_simulated_sensors_give_patches(tmp_path):
    pytest.importorskip("embreex")
    image = pytest.importorskip("PIL.Image")
    image.fromarray(np.full((60, 80), 1500, np.uint16)).save(tmp_path / "a.png")
    camera = {"fx": 70, "fy": 70, "cx": 40, "cy": 30, "depth_scale": 1000}
    (tmp_path / "intrinsics.json").write_text(json.dumps(camera))
    for source in ({"files": ["a.png"]}, {"simulate": 1}, {"simulate": 1, "sensor": "lidar"}):
        recipe = SurfaceRecipe(sources=[source], rounds=1, batches_per_round=4, ratios={8: 1})
        for batch in PatchCorpus(recipe, tmp_path).batches(np.random.default_rng(0)):
            assert batch.sparse.shape == (1, 320, 3) and batch.dense.isfinite().all()
            assert torch.equal(batch.sparse, batch.dense[:, :320])
    recipe = SurfaceRecipe(sources=[{"files": ["a.png"]}], rounds=1, held_out=["a.png"])
    with pytest.raises(CloudError, match="no surface"):
        PatchCorpus(recipe, tmp_path)


def test_bad_configs_name_the_cause(tmp_path):
    for text, cause in [("model: other", "choose lidar"), ("model: surface", "sources")]:
        (tmp_path / "a.yaml").write_text(text)
        with pytest.raises(ConfigError, match=cause):
            load_recipe(str(tmp_path / "a.yaml"))


def test_the_shipped_config_reads_no_validation_data():
    patterns = [pattern for source in load_recipe("surface").sources for pattern in source.files]
    allowed = ("meshes/general/", "rgbd/realsense_uoc/", "lidar/livox/")
    assert patterns and all(pattern.startswith(allowed) for pattern in patterns)
    assert load_recipe("pufm_pu1k").network.attention

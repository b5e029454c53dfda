import json
import shutil

import numpy as np
import pytest
import torch
import yaml
from scipy.spatial.distance import cdist

from pc_enhance.cli.main import main
from pc_enhance.evaluation.completion import metrics, protocol, scoring
from pc_enhance.evaluation.completion.layouts import items_of
from pc_enhance.models.pointcformer.config import PCN, SHAPENET_55
from pc_enhance.training.epochs import Epochs
from pc_enhance.training.optimizers import learning_rate
from pc_enhance.training.recipe import load_recipe


def run(*arguments):
    return main(list(map(str, arguments)))


def shortened(name, network, **changes):
    recipe = load_recipe(name)
    return recipe.checked(**recipe.model_dump() | {"network": network, "batch": 4} | changes)


def train(recipe, data_root, folder, *options):
    config = folder.with_suffix(".yaml")
    config.write_text(yaml.safe_dump(recipe.model_dump(mode="json")))
    assert (
        run("train", "--config", config, "--data-root", data_root, "--out", folder, *options) == 0
    )
    return folder / "pointcformer.safetensors"


def evaluate(path, weights, *options):
    assert run("eval", path, "--model", weights, "--json", weights.parent / "a.json", *options) == 0
    return json.loads((weights.parent / "a.json").read_text())


@pytest.fixture(scope="module")
def weights(completion_sets, tiny_pointcformer, tmp_path_factory):
    recipe = shortened("pointcformer_pcn", tiny_pointcformer, rounds=20, learning_rate=0.005)
    return train(recipe, completion_sets / "PCN", tmp_path_factory.mktemp("pcn") / "run")


def test_the_shipped_configs_have_the_papers_settings():
    pcn, shapenet = load_recipe("pointcformer_pcn"), load_recipe("pointcformer_shapenet55")
    assert (pcn.network, pcn.batch, shapenet.network, shapenet.batch) == (PCN, 16, SHAPENET_55, 48)
    assert (pcn.rounds, pcn.optimizer, pcn.weight_decay, pcn.clip_norm) == (600, "adam", 5e-4, 10)
    rates = [learning_rate(pcn, epoch) for epoch in (0.9, 20.5, 40, 1000)]
    assert rates == pytest.approx([1e-4, 0.9e-4, 0.81e-4, 2e-6])
    assert load_recipe("pointcformer_shapenet34").folder == "ShapeNet-34"


def test_figures_of_a_known_case():
    truth, output = np.array([[0, 0, 0], [1, 0, 0.0]]), np.array([[0, 0, 0.005], [1, 0, 0.025]])
    assert metrics.score(truth[1:], output, truth) == pytest.approx(
        {"cd_l1_e3": 15, "cd_l2_e3": 0.65, "f_score_1_percent": 0.5, "fidelity_e3": 0.625}
    )


def test_mmd_is_the_lowest_of_all(sphere):
    rng = np.random.default_rng(0)
    shapes = [sphere(400, seed) * rng.uniform(0.8, 1.2, 3) for seed in range(33)]
    library = metrics.Library(shapes[3:])
    for output in shapes[:3]:
        squared = [cdist(output, shape, "sqeuclidean") for shape in shapes[3:]]
        lowest = min(each.min(0).mean() + each.min(1).mean() for each in squared)
        assert library.mmd_e3(output) == pytest.approx(1e3 * lowest, rel=1e-4)


def test_categories_count_alike():
    rows = [scoring.Row(c, "", None, {"x": x}) for c, x in [("a", 1), ("a", 3), ("b", 10)]]
    assert scoring.overall(rows) == {"x": 6}


def test_pcn_is_learnt_and_scored_with_or_without_its_index(completion_sets, weights, tmp_path):
    results = evaluate(completion_sets / "PCN", weights)
    assert list(results["by_category"]) == ["car", "chair"]
    # The input alone, which is half of each shape, would score 80.
    assert results["mean"]["pointcformer"]["cd_l1_e3"] < 55
    shutil.copytree(completion_sets / "PCN/test", tmp_path / "test")
    assert evaluate(tmp_path, weights)["mean"] == results["mean"]


def test_shapenet_is_cut_from_each_corner_at_three_difficulties(completion_sets, weights):
    folder = completion_sets / "ShapeNet/ShapeNet-55"
    trials = list(protocol.trials(items_of(folder, "shapenet", "test")[0], "shapenet", 256))
    assert [len(trial.given) for trial in trials] == [192] * 8 + [128] * 8 + [64] * 8
    assert np.linalg.norm(trials[0].truth, axis=1).max() == pytest.approx(1)
    assert trials[16].given.mean(0).sum() < 0 < trials[23].given.mean(0).sum()
    results = evaluate(folder, weights)
    assert list(results["by_difficulty"]) == ["simple", "moderate", "hard"]
    assert len(results["trials"]) == 48


def test_shapenet_trains_and_reports(completion_sets, tiny_pointcformer, tmp_path, caplog):
    recipe = shortened("pointcformer_shapenet55", tiny_pointcformer, rounds=1)
    train(recipe, completion_sets / "ShapeNet", tmp_path / "run")
    assert all(name in caplog.messages[-1] for name in ("CD-L1", "CD-L2", "F-score", "fidelity"))


def test_a_kitti_car_is_placed_as_pcns_are(completion_sets):
    (item,) = items_of(completion_sets / "KITTI", "kitti", "test")
    corners = protocol.in_box(np.loadtxt(item.truth), item.truth)
    np.testing.assert_allclose(corners[[0, 6]], [[-0.5, -0.15, 0.2], [0.5, 0.15, -0.2]], atol=1e-6)


def test_real_kitti_crops_lie_in_their_boxes(data_dir):
    for item in items_of(data_dir / "completion_samples/kitti_crops", "kitti", "test"):
        (trial,) = protocol.trials(item, "kitti", 2048)
        assert (np.abs(trial.given).max(0) < (0.52, 0.25, 0.25)).all()


def test_kitti_is_fine_tuned_for_and_scored(completion_sets, tiny_pointcformer, weights, tmp_path):
    recipe, pcn = (
        shortened("pointcformer_kitti", tiny_pointcformer, rounds=1),
        completion_sets / "PCN",
    )
    count, (batch,) = Epochs(recipe, pcn).round(np.random.default_rng(0), 599)
    assert count == 1 and batch.partial.shape == (4, 64, 3) and not batch.partial[:, -1].any()
    assert torch.all(batch.partial[:, 0].any(1))
    tuned = train(recipe, pcn, tmp_path / "run", "--start-from", weights)
    mean = evaluate(completion_sets / "KITTI", tuned, "--reference", pcn)["mean"]["pointcformer"]
    assert mean.keys() == {"fidelity_e3", "mmd_e3"} and max(mean.values()) < 20


def test_what_is_missing_is_named(completion_sets, weights, tmp_path, capsys):
    shutil.copytree(completion_sets, tmp_path, dirs_exist_ok=True)
    (tmp_path / "PCN/test/complete/03001627/test0.pcd").unlink()
    (tmp_path / "KITTI/bboxes/frame_0_car_0.txt").write_text("1 2 3\n")
    for folder, model, cause in [
        ("PCN", weights, "03001627/test0.pcd: no such file"),
        ("PCN", "lidar", "needs --model with pointcformer"),
        ("ShapeNet", weights, "name one of"),
        ("KITTI", weights, "8 corners"),
    ]:
        assert run("eval", tmp_path / folder, "--model", model) == 1
        assert cause in capsys.readouterr().err

import json

import numpy as np
import pytest

from pc_enhance.cli.main import main
from pc_enhance.evaluation.shape_metrics import distance_to_mesh, score

trimesh = pytest.importorskip("trimesh")


def evaluate(tmp_path, *arguments):
    assert main(["eval", *map(str, arguments), "--json", str(tmp_path / "out.json")]) == 0
    return json.loads((tmp_path / "out.json").read_text())


def test_figures_of_a_known_case():
    dense = np.array([[2.0, 0, 0], [-2, 0, 0]])
    output = np.array([[2.0, 0, 0], [-2, 1, 0]])
    assert score(dense[:1], output, dense, None, paper=False) == pytest.approx(
        {"cd_e3": 250, "hd_e3": 500, "cd_over_input": 0.125}
    )
    assert score(dense[:1], output, dense, None, paper=True)["cd_e3"] == pytest.approx(500)


def test_distance_to_a_cube():
    points = np.random.default_rng(0).uniform(-0.7, 0.7, (500, 3))
    beyond = np.abs(points) - 0.5
    expected = np.linalg.norm(beyond.clip(0), axis=1) - beyond.max(1).clip(max=0)
    np.testing.assert_allclose(
        distance_to_mesh(points, trimesh.creation.box()), expected, atol=1e-3
    )


@pytest.fixture
def pu1k(tmp_path, sphere):
    folder = tmp_path / "test/input_256"
    for name, count in [("input_256", 256), ("gt_1024", 1024)]:
        (folder / name).mkdir(parents=True)
        np.savetxt(folder / name / "ball.xyz", sphere(count))
    (tmp_path / "test/original_meshes").mkdir()
    trimesh.creation.icosphere(4).export(tmp_path / "test/original_meshes/ball.off")
    return folder


def test_pu1ks_layout_is_scored_with_its_meshes(tmp_path, pu1k, capsys):
    means = evaluate(tmp_path, pu1k)["mean"]
    assert all(means["surface"][name] < means["midpoints"][name] for name in ("cd_e3", "p2f_e3"))
    assert main(["eval", str(pu1k), "--ratio", "8"]) == 1
    assert "gt_2048" in capsys.readouterr().err


def test_the_papers_protocol_lets_measured_points_move(tmp_path, pu1k, pufm_file):
    options = (pu1k, "--model", pufm_file("pufm"), "--steps", 1, "--protocol")
    kept, moved = (
        evaluate(tmp_path, *options, way)["mean"]["pufm"] for way in ("product", "paper")
    )
    assert moved["p2f_e3"] > 1.1 * kept["p2f_e3"]


def test_a_mesh_is_sampled_and_noise_is_added(tmp_path):
    trimesh.creation.icosphere(4).export(tmp_path / "ball.off")
    clean, noisy = (
        evaluate(tmp_path, tmp_path / "ball.off", "--ratio", 2, "--noise", level)["mean"]["surface"]
        for level in (0, 0.01)
    )
    assert clean["p2f_e3"] < 1 < 3 < noisy["p2f_e3"]


def test_the_shipped_weights_reach_their_targets(tmp_path, data_dir):
    pugan = evaluate(tmp_path, data_dir / "bench/pugan")["mean"]["surface"]
    assert pugan["cd_e3"] <= 0.21 and pugan["hd_e3"] <= 3.5 and pugan["p2f_e3"] <= 2.09
    rgbd = evaluate(tmp_path, data_dir / "bench/rgbd")
    assert rgbd["mean"]["surface"]["cd_over_input"] <= 0.62
    assert all(row["cd_over_input"] < 0.85 for row in rgbd["scans"]["surface"].values())

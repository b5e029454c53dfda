import json

import numpy as np
import pytest

from pc_enhance.cli.main import main
from pc_enhance.timing.storing import store_bag


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.delenv("PC_ENHANCE_DATA", raising=False)

    def run(*arguments):
        report = tmp_path / "figures.json"
        status = main(["bench", "--repeats", "2", "--json", *map(str, (report, *arguments))])
        return status, json.loads(report.read_text()) if report.exists() else None

    return run


def test_own_files_are_timed_and_a_bad_one_loses_nothing(bench, tmp_path, room, capsys):
    scan, broken = tmp_path / "a.bin", tmp_path / "b.pcd"
    room.tofile(scan)
    broken.write_text("not a cloud")
    status, figures = bench(broken, scan, "--yardstick", scan)
    assert status == 1 and "PCD" in figures["failed"][str(broken)]
    row = figures["inputs"][str(scan)]
    assert row["points"] == len(room) and row["runs"] == 2 and row["peer_ms"] > 0
    assert f"{row['median_ms'] / figures['yardstick_ms']:.2f}" in capsys.readouterr().out


def test_a_bags_clouds_are_timed(bench, tmp_path, room):
    store_bag([room] * 2, bag := tmp_path / "a.mcap", "mcap")
    status, figures = bench(bag, "--topic", "/points")
    assert status == 0 and figures["inputs"][str(bag)]["points"] == len(room)
    assert bench(bag, "--topic", "/other")[0] == 1


def test_a_cloud_that_passes_through_is_not_timed(bench, tmp_path):
    np.ones((5, 4), "f4").tofile(scan := tmp_path / "a.bin")
    status, figures = bench(scan)
    assert status == 1 and "nothing to time" in figures["failed"][str(scan)]


def test_what_is_not_installed_is_named_and_the_rest_runs(bench, monkeypatch, capsys):
    monkeypatch.setattr("pc_enhance.timing.process.find_spec", lambda name: None)
    status, figures = bench("--features", "vehicle", "help", "--sizes", "usual")
    assert status == 0 and list(figures["inputs"]) == ["help, command, usual"]
    assert [gap["row"] for gap in figures["gaps"]] == ["help, command, usual"]
    assert "Left out (needs rclpy and trimesh" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--repeats", 0], "--repeats"),
        (["--seconds", "nan"], "--seconds"),
        (["missing.bin"], "missing.bin"),
        (["--features", "help", "--interfaces", "node"], "no case"),
        (["a.bin", "--features", "training"], "not training"),
        (["--json", "missing/a.json"], "--json"),
    ],
)
def test_bad_options_are_refused_at_once(bench, arguments, cause, capsys):
    assert bench(*arguments) == (1, None)
    assert cause in capsys.readouterr().err


def test_a_node_is_timed_with_boxes_from_a_topic(bench):
    for package in ("rclpy", "visualization_msgs", "embreex"):
        pytest.importorskip(package)
    status, figures = bench("--features", "vehicle", "--interfaces", "node", "--sizes", "small")
    row = figures["inputs"]["vehicle, node, small"]
    assert status == 0 and row["runs"] + row["lost"] == 2 and row["resident_mb"] > 0

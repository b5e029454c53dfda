import json
import subprocess
import sys

import numpy as np
import pytest

from pc_enhance.cli.main import main
from pc_enhance.cloud.records import xyz_of
from pc_enhance.io.files import read_points
from pc_enhance.simulation.room import room_scan


def run(*arguments):
    return main([str(argument) for argument in arguments])


def test_a_folder_gets_the_same_names_and_the_apis_points(tmp_path, room, upsampler):
    (tmp_path / "in").mkdir()
    room.tofile(tmp_path / "in/a.bin")
    np.savetxt(tmp_path / "in/b.XYZ", room)
    (tmp_path / "in/notes.md").write_text("not a cloud")
    assert run("upsample", tmp_path / "in", tmp_path / "out") == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.bin", "b.XYZ"]
    for path in (tmp_path / "out").iterdir():
        assert np.array_equal(read_points(path), upsampler(room))


def test_options_reach_the_model(tmp_path, room):
    room.tofile(tmp_path / "a.bin")
    options = ("--ratio", 2, "--crop-box", -30, -30, 0, 30, 30, 9)
    assert run("upsample", tmp_path / "a.bin", tmp_path / "b.bin", *options) == 0
    new = read_points(tmp_path / "b.bin")[len(room) :]
    assert 0.4 * len(room) < len(new) < 0.6 * len(room)
    assert new[:, 2].min() >= 0


def test_a_bad_file_is_named_and_the_rest_are_written(tmp_path, room, caplog):
    (tmp_path / "a.bin").write_bytes(room.tobytes()[:-2])
    room[:5].tofile(tmp_path / "b.bin")
    assert run("upsample", tmp_path, tmp_path / "out") == 1
    assert "a.bin" in caplog.messages[0] and "cut short" in caplog.messages[0]
    assert "b.bin: passed through" in caplog.messages[1]
    assert [path.read_bytes() for path in (tmp_path / "out").iterdir()] == [room[:5].tobytes()]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.bin", "a.bin"], "never overwritten"),
        ([".", "."], "never overwritten"),
        ([".", "a.bin"], "needs a folder"),
        (["missing.bin", "b.bin"], "missing.bin: No such file"),
        (["a.bin", "b.las"], "b.las: not a point file"),
        (["a.bin", "b.bin", "--steps", "0"], "steps"),
        (["a.bin", "b.bin", "--model", "a.bin"], "a.bin: not a readable"),
    ],
)
def test_errors_are_one_line(tmp_path, room, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    room.tofile("a.bin")
    assert run("upsample", *arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [room.tobytes()]


def test_help_loads_nothing_heavy():
    code = "import sys, pc_enhance.cli.main as m; m.build_parser(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pc_enhance.cli.upsample" in modules
    assert not {"torch", "numpy"} & set(modules)


def test_eval_scores_the_model_beside_the_baselines(tmp_path, capsys):
    np.savetxt(tmp_path / "a.xyz", xyz_of(room_scan(32, 400)))
    assert run("eval", tmp_path / "a.xyz", "--json", tmp_path / "a.json") == 0
    means = json.loads((tmp_path / "a.json").read_text())["mean"]
    assert means["lidar"]["f_score"] > means["interpolation"]["f_score"] > 0.7
    assert means["midpoints"]["f_score"] < 0.5
    assert f"{means['lidar']['f_score']:.3f}" in capsys.readouterr().out


def test_boxes_and_a_budget_limit_a_shape(tmp_path, sphere):
    np.savetxt(tmp_path / "ball.xyz", sphere())
    (tmp_path / "ball.txt").write_text("0 0 1 2 2 1 0 Cap\n")
    paths = [str(tmp_path / "ball.xyz"), str(tmp_path / "out.xyz")]
    assert main(["upsample", *paths, "--boxes", str(tmp_path), "--budget", "600"]) == 0
    new = np.loadtxt(paths[1])[2048:]
    assert 500 < len(new) <= 600 and new[:, 2].min() >= 0.5

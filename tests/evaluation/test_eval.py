import json
import re

import numpy as np
import pytest

from pc_enhance.cli.main import main
from pc_enhance.cloud.records import xyz_of
from pc_enhance.evaluation.beam_metrics import BAND_NAMES, Judge, figures
from pc_enhance.evaluation.cases import thin
from pc_enhance.io.files import write_points
from pc_enhance.simulation.room import room_scan


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """The figures, without the time that drawing the report takes."""
    monkeypatch.setattr("pc_enhance.cli.eval_densifying.save_report", lambda *_: None)

    def run(*arguments):
        assert main(["eval", *map(str, arguments), "--json", "a.json"]) == 0
        return json.loads((tmp_path / "a.json").read_text())

    return run


def test_a_bag_gets_a_table_json_and_a_page_that_needs_no_other_file(tmp_path, capsys):
    pytest.importorskip("rosbags")
    for number in range(7):
        write_points(tmp_path / f"scans/{number}.npy", room_scan(32, 300, number))
    assert main(["convert", "scans", "<img src=x>"]) == 0
    assert main(["eval", "<img src=x>", "--frames", "2"]) == 0

    results = json.loads((tmp_path / "<img src=x>_eval.json").read_text())
    assert results["beats_baselines"] and results["ratio"] == 4 and results["whole_scan_ms"] > 0
    first, last = map(float, results["scans"]["lidar"])
    assert last - first == pytest.approx(0.6, abs=0.01)
    assert set(results["by_range"]["lidar"]) == {"5-10 m", "10-20 m", "20-30 m"}
    page, out = (tmp_path / "<img src=x>_eval.html").read_text(), capsys.readouterr().out
    for text in (
        "lidar beats interpolation",
        f"{results['mean']['lidar']['f_score']:.3f}",
        "10-20 m",
    ):
        assert text in page and text in out
    assert "<img src=x>" not in page and "&lt;img src=x&gt;" in page
    links = re.findall(r'(?:src|href)="(.{5})', page)
    assert len(links) > 5 and set(links) == {"data:"}


def test_it_says_when_the_model_loses(tmp_path, evaluate, capsys):
    write_points(tmp_path / "a.npy", room_scan(32, 300))
    assert not evaluate("a.npy", "--min-confidence", 1)["beats_baselines"]
    out = capsys.readouterr().out
    assert "lidar does not beat interpolation" in out and "higher F-score at these ranges" in out


def test_few_beams_are_withheld_at_ratio_two_unless_told(tmp_path, evaluate):
    write_points(tmp_path / "a.npy", room_scan(16, 300))
    assert [evaluate("a.npy", *options)["ratio"] for options in ([], ["--ratio", 4])] == [2, 4]


def test_a_scan_scores_alike_in_any_frame_and_as_ply(tmp_path, evaluate):
    xyz = xyz_of(room_scan(32, 300))
    write_points(tmp_path / "a.ply", xyz)
    write_points(tmp_path / "b.npy", xyz + np.array([4000, -300, 2.0]))
    write_points(tmp_path / "c.npy", xyz + np.array([1.2, 0, 1.8]))
    plain, moved = evaluate("a.ply"), evaluate("b.npy", "--origin", 4000, -300, 2)
    for band, row in plain["by_range"]["lidar"].items():
        assert moved["by_range"]["lidar"][band] == pytest.approx(row, abs=0.01)
    for method, row in evaluate("c.npy")["mean"].items():
        assert row["f_score"] == pytest.approx(plain["mean"][method]["f_score"], abs=0.02)


def test_bad_frames_are_counted_and_only_bad_frames_fail(tmp_path, evaluate, capsys):
    write_points(tmp_path / "scans/0.npy", room_scan(32, 300)[:5])
    (tmp_path / "scans/2.npy").write_text("cut short")
    assert main(["eval", "scans"]) == 1
    assert "0.npy" in capsys.readouterr().err
    write_points(tmp_path / "scans/1.npy", room_scan(32, 300))
    results = evaluate("scans")
    assert list(results["scans"]["lidar"]) == ["1.npy"] and len(results["left_out"]) == 2


def test_a_depth_frame_is_scored_on_withheld_points(tmp_path, evaluate, depth_frame):
    write_points(tmp_path / "a.npy", depth_frame())
    results = evaluate("a.npy")
    assert results["model"] == "surface" and results["mean"]["surface"]["cd_over_input"] < 1


def test_an_input_is_never_replaced(tmp_path, capsys):
    write_points(tmp_path / "a.xyz", room_scan(32, 300))
    assert main(["eval", "a.xyz", "--report", "a.xyz"]) == 1
    assert "does not replace it" in capsys.readouterr().err


def test_errors_are_counted_in_their_own_band_of_range():
    case = thin("room", room_scan(32, 300), 4)
    given, near = xyz_of(case.given), np.linalg.norm(case.withheld, axis=1) < 10
    judged = Judge(given, case.withheld, case.beam_spacing)(np.vstack([given, case.withheld[near]]))
    recall = {
        name: figures(band)["recall"]
        for name, band in zip(BAND_NAMES, judged.counts.T, strict=True)
    }
    assert (recall["5-10 m"], recall["20-30 m"]) == (1, 0)
    assert judged.counts[0].sum() == len(case.withheld)

"""The shipped weights on real scans that they were not trained on."""

import numpy as np
import pytest

from pc_enhance import Upsampler
from pc_enhance.cloud.records import xyz_of
from pc_enhance.evaluation.baselines import interpolation
from pc_enhance.evaluation.beam_metrics import score
from pc_enhance.evaluation.cases import load_cases
from pc_enhance.evaluation.comparison import compare, mean_figures


@pytest.mark.parametrize("precision", ["auto", "float32"])
@pytest.mark.parametrize(
    ("name", "f_score", "ghost_percent"), [("beams_kitti", 0.89, 0.3), ("beams_other", 0.82, 0.5)]
)
def test_the_benchmarks_are_met(data_dir, name, f_score, ghost_percent, precision):
    upsampler = Upsampler(precision=precision)
    cases = load_cases(data_dir / "bench" / name, 4)
    means = mean_figures(compare({"": lambda points: xyz_of(upsampler(points))}, cases)[""])
    assert means["f_score"] >= f_score
    assert means["ghost_percent"] <= ghost_percent


def test_every_other_sensor_gains_over_interpolation(data_dir, upsampler):
    methods = {str(step): interpolation(4, step) for step in (0.03, 0.1, np.inf)}
    methods["lidar"] = lambda points: xyz_of(upsampler(points))
    *others, ours = compare(methods, load_cases(data_dir / "bench/beams_other", 4)).values()
    for name, figures in ours.items():
        assert figures["f_score"] > max(other[name]["f_score"] for other in others)


def test_a_frame_straight_under_the_sensor_scores_alike(data_dir, upsampler):
    case = next(load_cases(data_dir / "kitti/tracking/training/velodyne/0001", 4))
    given, lift = case.given[:, :3], np.float32([0, 0, 1.7])
    clean, lifted = (
        score(given, upsampler(given + up) - up, case.withheld, case.beam_spacing)["f_score"]
        for up in (0 * lift, lift)
    )
    assert lifted == pytest.approx(clean, abs=0.02)


def with_echoes(points, rng):
    echoes = points[rng.random(len(points)) < 0.5]
    return np.r_[points, echoes]


FORMS = {
    "shuffled": lambda p, rng: rng.permutation(p),
    "in firing order": lambda p, rng: p[np.argsort(np.arctan2(p[:, 1], p[:, 0]))],
    "no intensity": lambda p, rng: p[:, :3],
    "intensity to 255": lambda p, rng: p * np.float32([1, 1, 1, 255]),
    "16-bit intensity": lambda p, rng: p * np.float32([1, 1, 1, 65535]),
    "float64": lambda p, rng: p.astype(np.float64),
    "dual returns": with_echoes,
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_of_a_scan_score_alike(data_dir, upsampler, form):
    case = next(load_cases(data_dir / "bench/beams_kitti", 4))
    clean, changed = (
        score(case.given[:, :3], upsampler(points)[:, :3], case.withheld, case.beam_spacing)
        for points in (case.given, FORMS[form](case.given, np.random.default_rng(0)))
    )
    assert changed["f_score"] == pytest.approx(clean["f_score"], abs=0.01)

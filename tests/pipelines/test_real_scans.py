"""The shipped weights on real scans that they were not trained on."""

from dataclasses import replace

import numpy as np
import pytest

from pc_enhance import Upsampler
from pc_enhance.cloud.records import xyz_of
from pc_enhance.evaluation.baselines import interpolation
from pc_enhance.evaluation.beam_metrics import score
from pc_enhance.evaluation.cases import load_cases
from pc_enhance.evaluation.comparison import compare, mean_figures
from pc_enhance.io.files import read_points
from pc_enhance.pipelines import beam_search
from pc_enhance.pipelines.sensor_cloud import SensorCloud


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


@pytest.mark.parametrize(
    "origin",
    [
        (0.2, 0, 0, 0, 0, 0),
        (0, 0, 1.7, 0, 0, 0),
        (1.2, 0, 1.8, 0, 0.035, 0),
        (4e5, 5e6, 9, 1, 0, 2),
    ],
)
@pytest.mark.parametrize("name", ["beams_kitti", "beams_other"])
def test_another_frame_scores_alike_without_an_origin(data_dir, upsampler, moved, name, origin):
    case = next(load_cases(data_dir / "bench" / name, 4))
    output = moved(upsampler(moved(case.given, origin)), origin, back=True)
    clean = case.score(xyz_of(upsampler(case.given)))["f_score"]
    assert case.score(xyz_of(output))["f_score"] == pytest.approx(clean, abs=0.01)


def test_a_forward_sector_scores_alike(data_dir, upsampler):
    def ahead(points):
        return points[np.abs(points[:, 1]) < points[:, 0]]

    case = next(load_cases(data_dir / "bench/beams_kitti", 4))
    sector = replace(case, given=ahead(case.given), withheld=ahead(case.withheld))
    whole, alone = (sector.score(xyz_of(ahead(upsampler(c.given)))) for c in (case, sector))
    assert alone["f_score"] == pytest.approx(whole["f_score"], abs=0.01)


def with_echoes(points, rng):
    echoes = points[rng.random(len(points)) < 0.5]
    return np.r_[points, echoes]


def with_fields(points, **fields):
    return np.rec.fromarrays([*points.T[:3], *fields.values()], names=[*"xyz", *fields])


def with_unordered_rings(points, rng):
    beam = SensorCloud.of(points).scan().lines.beam.numpy().clip(max=15)
    return with_fields(points, i=points[:, 3], ring=rng.permutation(16)[beam])


FORMS = {
    "shuffled": lambda p, rng: rng.permutation(p),
    "in firing order": lambda p, rng: p[np.argsort(np.arctan2(p[:, 1], p[:, 0]))],
    "no intensity": lambda p, rng: p[:, :3],
    "intensity to 255": lambda p, rng: p * np.float32([1, 1, 1, 255]),
    "16-bit intensity": lambda p, rng: p * np.float32([1, 1, 1, 65535]),
    "float64": lambda p, rng: p.astype(np.float64),
    "dual returns": with_echoes,
    "reflectivity": lambda p, rng: with_fields(p, reflectivity=(255 * p[:, 3]).astype("u1")),
    "rings in any order": with_unordered_rings,
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_of_a_scan_score_alike(data_dir, upsampler, form):
    case = next(load_cases(data_dir / "bench/beams_kitti", 4))
    clean, changed = (
        score(case.given[:, :3], xyz_of(upsampler(points)), case.withheld, case.beam_spacing)
        for points in (case.given, FORMS[form](case.given, np.random.default_rng(0)))
    )
    assert changed["f_score"] == pytest.approx(clean["f_score"], abs=0.01)


def test_merged_sensors_are_searched_about_one_place(data_dir, monkeypatch):
    searched, search = [], beam_search.part_sharpness
    monkeypatch.setattr(beam_search, "part_sharpness", lambda c: searched.append(c) or search(c))
    result = Upsampler().run(read_points(data_dir / "lidar/argoverse2/7fab2350.pcd"))
    assert "before merging" in result.reason
    assert [cloud.origin[2] > 1.5 for cloud in searched] == [True]

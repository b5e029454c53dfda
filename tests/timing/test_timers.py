"""Each timer on its smallest case. They run in this process, which saves starting torch."""

from dataclasses import replace
from importlib.util import find_spec
from time import monotonic

import numpy as np
import pytest

from pc_enhance.cloud.boxes import box_index
from pc_enhance.cloud.records import xyz_of
from pc_enhance.timing import __main__ as child
from pc_enhance.timing import process, samples
from pc_enhance.timing.baselines import mirrored
from pc_enhance.timing.case import LeftOut
from pc_enhance.timing.catalogue import simulated

CASES = {case.name: case for case in simulated()}


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr(process, "_run", lambda *given: child.main(*given, monotonic()))
    monkeypatch.setattr("signal.signal", lambda *_: None)


def figures_of(case, repeats=1):
    try:
        return process.time_case(case, repeats, 60)
    except LeftOut as why:
        pytest.skip(str(why))


@pytest.mark.parametrize(
    "name",
    [n for n, c in CASES.items() if c.size == "small" and c.timer in ("api", "files", "bags")],
)
def test_a_call_is_timed_beside_a_peer(name):
    figures = figures_of(CASES[name], 2)
    assert figures["runs"] == 2 and 0 < figures["median_ms"] <= figures["p99_ms"]
    assert figures.get("new_points", 1) > 0
    assert "peer_ms" in figures or ("ply" in name and not find_spec("plyfile"))


@pytest.mark.parametrize("name", ["vehicle", "bags, upsample mcap", "evaluation"])
def test_a_command_is_timed_from_its_first_cloud(name):
    case = CASES[f"{name}, command, small"]
    figures = figures_of(replace(case, options={**case.options, "clouds": 3}))
    assert figures["runs"] == 2 and figures["whole_s"] > figures["startup_s"] > 0


@pytest.mark.parametrize("model", ["lidar", "surface", "vehicle"])
def test_training_steps_are_timed(model):
    assert figures_of(CASES[f"training, {model}, api, small"], 2)["runs"] == 2


def test_a_deadline_is_half_the_usual_time():
    figures = figures_of(replace(CASES["lidar, api, small"], timer="deadline", runs=4))
    assert figures["runs"] == 4 and figures["late_or_thin_percent"] in (0, 25, 50, 75, 100)


@pytest.mark.parametrize("has_boxes", [True, False])
def test_the_baseline_fills_the_far_side(has_boxes):
    pytest.importorskip("embreex")
    (cloud,), (boxes,) = samples.yard(16, 750, 1)
    new = xyz_of(mirrored(cloud, boxes if has_boxes else None))[len(cloud) :]
    assert np.sum(box_index(new.T, boxes) == 0) > 50

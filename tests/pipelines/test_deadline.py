"""Shedding work. The clock is made up, and only the work moves it, so that no test is timed."""

from types import SimpleNamespace

import numpy as np
import pytest

from pc_enhance import Upsampler
from pc_enhance.backends.base import Backend
from pc_enhance.backends.cpu import CpuBackend
from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import BackendError, ConfigError
from pc_enhance.pipelines.beams import recovery
from pc_enhance.pipelines.pace import OutOfTime, Pace, WholePace
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch
from pc_enhance.simulation.room import distance_to_room, room_scan


@pytest.fixture
def clock(monkeypatch):
    """Each row that a network is given takes `row_ms`."""
    clock, run = SimpleNamespace(ms=0.0, row_ms=0.01, rows=0), Backend.__call__

    def counted(backend, inputs):
        rows = len(next(iter(inputs.values())))
        clock.rows += rows
        clock.ms += rows * clock.row_ms
        return run(backend, inputs)

    monkeypatch.setattr(Backend, "__call__", counted)
    monkeypatch.setattr("pc_enhance.pipelines.cores.thread_count", lambda: 1)
    for module in ("pace", "stopwatch"):
        monkeypatch.setattr(f"pc_enhance.pipelines.{module}.perf_counter", lambda: clock.ms / 1e3)
    return clock


def test_lidar_sheds_the_farthest_columns(clock, room):
    upsampler = Upsampler()
    every = upsampler.run(room)
    deadline = every.timings["total"] / 2
    for _ in range(4):
        some = upsampler.run(room, deadline_ms=deadline)
    assert some.model == "lidar" and some.timings["total"] <= deadline
    assert np.array_equal(some.points[: len(room)], room)
    assert 0.3 < len(some.generated) / len(every.generated) < 0.5
    near, usual = (np.hypot(*result.generated.T[:2]) for result in (some, every))
    assert np.quantile(near, 0.99) < np.quantile(usual, 0.55)


def test_surface_sheds_the_farthest_points_and_then_steps(clock, sphere):
    upsampler, cloud = Upsampler("surface"), sphere() + np.float32([3, 0, 0])
    usual = upsampler.run(cloud).timings["total"]
    for share, steps in [(0.8, 3), (0.5, 2), (0.35, 1)]:
        clock.rows = 0
        result = upsampler.run(cloud, deadline_ms=share * usual)
        assert result.timings["total"] <= share * usual
        assert clock.rows == steps * len(result.generated)
        kept = len(result.generated) / (3 * len(cloud))
        ranges = np.linalg.norm(cloud, axis=1)
        assert 0.3 < kept < 0.8
        assert ranges[result.source_index].max() < np.quantile(ranges, kept + 0.1)
        assert np.abs(np.linalg.norm(result.generated - (3, 0, 0), axis=1) - 1).mean() < 0.005


def test_a_budget_is_spent_on_the_nearer_half(clock, depth_frame):
    upsampler, cloud = Upsampler(budget=3000), depth_frame(120, 160)
    every = upsampler.run(cloud)
    some = upsampler.run(cloud, deadline_ms=every.timings["total"] / 2)
    assert some.timings["total"] <= every.timings["total"] / 2
    assert len(some.generated) > 0.3 * len(every.generated)
    ranges = np.linalg.norm(xyz_of(some.points), axis=1)
    assert ranges[some.n_measured :].max() < 1.02 * np.median(ranges[: some.n_measured])


def test_a_scan_is_recognised_among_clouds_without_beams(clock, room, sphere, moved):
    upsampler, ball = Upsampler(budget=90), 9 * sphere(len(room))
    clouds = [ball, ball, moved(room, (1, 0, 2, 0, 0.3, 0)), ball, ball, room]
    models = [upsampler.run(cloud, deadline_ms=1e6).model for cloud in clouds]
    assert models == ["surface", "surface", "lidar"] * 2


def test_the_authors_network_sheds_regions(clock, monkeypatch, sphere, pufm_file):
    monkeypatch.setattr(CpuBackend, "_run", lambda _, midpoints: midpoints)
    upsampler, cloud = (
        Upsampler(pufm_file("pufm"), ratio=2, steps=1),
        sphere() + np.float32([3, 0, 0]),
    )
    every = upsampler.run(cloud)
    for _ in range(3):
        some = upsampler.run(cloud, deadline_ms=0.7 * every.timings["total"])
    assert some.timings["total"] <= 0.7 * every.timings["total"]
    assert 0 < len(some.generated) < len(every.generated)


@pytest.mark.parametrize("model", ["lidar", "surface"])
def test_a_deadline_that_cannot_be_met_gives_the_measured_cloud(clock, room, sphere, model):
    upsampler, cloud = Upsampler(), room if model == "lidar" else sphere(500)
    for deadline in (0, -5):
        assert "deadline" in upsampler.run(cloud, deadline_ms=deadline).reason
    assert upsampler.run(cloud, deadline_ms=1e4).points.shape == upsampler(cloud).shape
    late = upsampler.run(cloud, deadline_ms=0.5)
    assert (late.model, late.timings["total"]) == (None, 0) and "deadline" in late.reason
    assert np.array_equal(late.points, cloud)


@pytest.mark.parametrize("origin", [(0,) * 6, (1, 0, 2, 0, 0.1, 0)])
def test_the_last_frames_beams_are_used_only_if_they_fit(clock, monkeypatch, moved, origin):
    upsampler, fits, fitted = Upsampler(), [], recovery._fitted
    monkeypatch.setattr(recovery, "_fitted", lambda *given: fits.append(1) or fitted(*given))
    for seed, (beams, is_fitted) in enumerate(
        [(16, 1), (16, 0), (16, 0), (31, 1), (16, 0), (9, 1)]
    ):
        fits.clear()
        cloud = moved(xyz_of(room_scan(beams, 400, seed)), origin)
        new = moved(upsampler.run(cloud, deadline_ms=1e6).generated, origin, back=True)
        assert bool(fits) == is_fitted
        assert len(new) > 2.4 * len(cloud) and np.mean(distance_to_room(new) < 0.1) > 0.93


@pytest.mark.parametrize("spoil", [(1, 0, 0), (0, 0, 1), (1e12,) * 3, (1e-9,) * 3])
def test_an_odd_cloud_after_a_scan_fares_as_without_a_deadline(clock, room, spoil):
    upsampler, odd = Upsampler(budget=90), xyz_of(room) * np.float32(spoil)
    assert upsampler.run(room, deadline_ms=1e6).model == "lidar"
    hurried, usual = upsampler.run(odd, deadline_ms=1e6), upsampler.run(odd)
    assert (hurried.model, hurried.reason) == (usual.model, usual.reason)


def test_tiny_clouds_do_not_make_a_scan_look_too_dear(clock, monkeypatch, room):
    merged = SensorCloud.merged

    def slowly(*given):
        clock.ms += 1
        return merged(*given)

    monkeypatch.setattr(SensorCloud, "merged", slowly)
    upsampler = Upsampler()
    for _ in range(5):
        upsampler.run(room[:5], deadline_ms=200)
    assert upsampler.run(room, deadline_ms=200).model == "lidar"


def frames(pace, clock, costs, deadline=10.0):
    """The units done in each frame, at its cost for each; and the number that came late."""
    done, late = [], 0
    for cost in costs:

        def work(count, cost=cost):
            clock.ms += cost * (count + pace.overhead)
            return count

        watch = Stopwatch(deadline)
        try:
            done.append(pace.within(watch, 1000, work))
        except OutOfTime:
            done.append(0)
        late += watch.left_ms() < 0
    return np.array(done), late


def test_a_pace_allows_for_jitter_and_is_not_cowed_by_a_stall(clock):
    costs = 0.02 * np.random.default_rng(0).lognormal(0, 0.05, 1000)
    costs[500] *= 20
    done, late = frames(Pace(overhead=50), clock, costs)
    assert late <= 2 and done[10:].min() >= 300 and done[650:].min() > 0.7 * 450


def test_a_pace_allows_for_stalls_that_recur(clock):
    costs = np.where(np.arange(1000) % 30 == 5, 0.028, 0.02)
    done, late = frames(Pace(), clock, costs)
    assert late == 1 and done[10:].min() >= 300


def test_a_pace_follows_a_change_either_way(clock):
    done, late = frames(Pace(), clock, np.repeat([0.02, 0.06, 0.02], 150))
    assert late <= 2 and done[299] > 140 and done[-1] > 450


def test_work_that_never_fits_is_seldom_tried_and_is_found_when_it_does(clock):
    done, late = frames(WholePace(), clock, np.repeat([0.1, 1e-4], [1000, 130]))
    assert late <= 12 and done[-1] == 1000


@pytest.mark.parametrize("deadline", [np.nan, "soon"])
def test_a_bad_deadline_is_named(upsampler, room, deadline):
    with pytest.raises(ConfigError, match="deadline_ms"):
        upsampler.run(room, deadline_ms=deadline)


@pytest.mark.parametrize(
    ("model", "output"), [("lidar", 0), ("lidar", 2), ("surface", 0), ("surface", 1)]
)
def test_a_model_that_returns_nan_is_reported(monkeypatch, room, sphere, model, output):
    upsampler, run = Upsampler(model), Backend.__call__

    def spoiled(backend, inputs):
        outputs = run(backend, inputs)
        list(outputs.values())[output][3] = np.nan
        return outputs

    monkeypatch.setattr(Backend, "__call__", spoiled)
    with pytest.raises(BackendError, match="NaN"):
        upsampler(room if model == "lidar" else sphere(300))

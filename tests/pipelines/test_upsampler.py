"""The Python API, with the shipped weights."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from pc_enhance import Upsampler
from pc_enhance.cloud.records import raw_bytes, xyz_of
from pc_enhance.errors import CloudError, ConfigError
from pc_enhance.pipelines.sensor_cloud import MAX_POINTS
from pc_enhance.simulation.room import POLE, distance_to_room, room_scan


@pytest.mark.parametrize("ratio", [2, 4, 8])
@pytest.mark.parametrize("steps", [1, 3])
def test_new_beams_lie_on_the_true_surfaces(room, ratio, steps):
    result = Upsampler(ratio=ratio, steps=steps).run(room)
    assert (result.model, result.reason, result.n_measured) == ("lidar", None, len(room))
    assert 0.85 * ratio * len(room) < len(result.points) <= ratio * len(room)
    error = distance_to_room(result.generated[:, :3])
    assert np.mean(error < 0.1) > 0.98
    assert error.max() < 0.5

    x, y, z = result.generated[:, :3].T
    between = (15 - np.degrees(np.arctan2(z, np.hypot(x, y)))) / 2 * ratio
    assert np.median(np.abs(between - np.round(between))) < 0.1
    assert set(np.round(between).astype(int) % ratio) >= set(range(1, ratio))


@pytest.mark.parametrize("byte_order", "<>")
def test_every_byte_of_a_record_is_kept_and_inherited(upsampler, room, byte_order):
    layout = np.dtype(
        {
            "names": ["rgb", "z", "y", "x", "t", "normal"],
            "formats": [byte_order + f for f in ("f4", "f4", "f4", "f8", "u4", "3f4")],
            "offsets": [0, 5, 9, 16, 24, 30],
            "itemsize": 48,
        }
    )
    noise = np.random.default_rng(0).integers(0, 256, (len(room), 48), np.uint8)
    points = noise.reshape(-1).view(layout)
    points["x"], points["y"], points["z"] = room[:, :3].T
    before = noise.copy()

    result = upsampler.run(points)
    assert result.points.dtype == layout
    assert np.array_equal(noise, before)
    assert np.array_equal(raw_bytes(result.points)[: len(room)], before)
    others = np.r_[0:5, 13:16, 24:48]
    assert len(result.generated) > 2 * len(room)
    inherited = before[result.source_index][:, others]
    assert np.array_equal(raw_bytes(result.generated)[:, others], inherited)
    assert np.array_equal(result.object_id, np.full(len(result.generated), -1))


def test_new_points_inherit_from_their_own_surface(upsampler):
    pytest.importorskip("embreex")
    from pc_enhance.simulation.scene import BOX, Part, Scene, placed, pose
    from pc_enhance.simulation.sensors import SENSORS

    hall, crate = placed(BOX, (0, 0, 0), (40, 40, 9)), placed(BOX, (6, 0, 0), (0.2, 8, 2.3))
    scene = Scene([Part(hall, 0.5), Part(crate, 0.5)])
    xyz = xyz_of(scene.scan(SENSORS["vlp16"], pose(0, 0, 1.8), np.random.default_rng(0)))

    def on_crate(p):
        return (np.abs(p[:, 0] - 6) < 0.3) & (np.abs(p[:, 1]) < 4.2)

    result = upsampler.run(np.c_[xyz, np.ones(len(xyz)), on_crate(xyz)])
    new = result.generated[result.generated[:, 2] > -1.5]
    assert on_crate(new).sum() > 2000
    assert np.array_equal(new[:, 4], on_crate(new))
    behind = (np.abs(new[:, 1]) < 4) & (new[:, 0] > 6.3) & (new[:, 0] < 19.5)
    assert not behind.any()


def test_nothing_is_generated_between_a_pole_and_the_wall(upsampler, room):
    new = upsampler.run(room).generated[:, :3]
    from_pole = np.linalg.norm(new[:, :2] - POLE[:2], axis=1)
    assert (from_pole < 0.25).sum() > 200
    assert not ((from_pole > 0.3) & (from_pole < 5) & (new[:, 2] > -1.5)).any()


def test_nothing_grows_around_lone_points(upsampler, room):
    lone = np.flatnonzero(room[:, 2] > 0)[::101]
    room[lone, :3] *= 0.4
    assert distance_to_room(upsampler.run(room).generated[:, :3]).max() < 0.5


def test_rows_with_no_return_are_left_out(upsampler, room):
    empty = np.array([[np.nan, 1, 1, 1], [1, np.inf, 1, 1], [0, 0, 0, 7]], np.float32)
    dirty = np.insert(room, [0, 50, 50], empty, axis=0)
    assert np.array_equal(upsampler(dirty), upsampler(room))


def test_odd_intensities_do_no_harm(upsampler, room):
    room[::50, 3] = np.resize([np.nan, np.inf, -5], len(room[::50]))
    new = upsampler.run(room).generated[:, :3]
    assert len(new) > 2.5 * len(room)
    assert distance_to_room(new).max() < 0.5


def test_a_cloud_far_from_the_origin(upsampler, room):
    origin = np.array([412_345.0, 5_123_456.0, 230.0])
    moved = room + np.r_[origin, 0]
    near, far = upsampler(room), upsampler.run(moved, origin=origin).points
    assert np.array_equal(far[: len(room)], moved)
    assert abs(len(far) - len(near)) < 0.002 * len(near)
    assert np.quantile(cKDTree(near[:, :3]).query(far[:, :3] - origin)[0], 0.999) < 0.01


def test_a_second_echo_of_each_pulse_adds_no_copies(upsampler, room):
    single, dual = upsampler.run(room), upsampler.run(np.repeat(room, 2, axis=0))
    assert dual.n_measured == 2 * len(room)
    assert abs(len(dual.generated) - len(single.generated)) < 0.01 * len(room)


def test_ratio_is_a_limit_even_with_holes(room):
    holed = room[np.random.default_rng(0).random(len(room)) > 0.2]
    assert len(Upsampler(min_confidence=0)(holed)) == 4 * len(holed)


def test_higher_confidence_keeps_a_subset(upsampler, room):
    strict = Upsampler(min_confidence=0.995).run(room).generated
    usual = upsampler.run(room).generated
    assert 0 < len(strict) < len(usual)
    assert cKDTree(usual[:, :3]).query(strict[:, :3])[0].max() == 0


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda room: room[:0], "too few"),
        (lambda room: room[:1], "too few"),
        (lambda room: room[:5], "too few"),
        (lambda room: np.repeat(room[:1], 500, axis=0), "no beams"),
        (lambda room: room[7::16], "no beams"),
        (lambda room: room * 1000, "metres"),
        (lambda room: room.astype(np.float64) * 1e200, "metres"),
    ],
)
def test_clouds_that_pass_through_say_why(upsampler, room, make, reason):
    points = make(room)
    result = upsampler.run(points)
    assert result.model is None
    assert reason in result.reason
    assert np.array_equal(result.points, points)
    assert not np.shares_memory(result.points, points)


def test_an_empty_cloud_keeps_its_layout(upsampler):
    empty = room_scan(4, 10)[:0]
    assert upsampler(empty).dtype == empty.dtype


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.zeros((5, 2)), r"\(N, 3\+\)"),
        (np.zeros((5, 3), int), "float"),
        (np.zeros(5, [("x", "f4"), ("y", "f4")]), "no field 'z'"),
        (np.zeros((MAX_POINTS + 1, 3), np.float32), "limit"),
    ],
)
def test_bad_clouds_name_the_cause(upsampler, points, cause):
    with pytest.raises(CloudError, match=cause):
        upsampler(points)


@pytest.mark.parametrize(
    "settings",
    [
        {"ratio": 0},
        {"stepz": 2},
        {"min_range": 9, "max_range": 3},
        {"crop_box": [1, 0, 0, 0, 1, 1]},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ConfigError, match=next(iter(settings))):
        Upsampler(**settings)


def test_repeated_points_are_not_taken_for_scan_lines(upsampler):
    ball = np.random.default_rng(0).normal(size=(2000, 3))
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    assert upsampler.run(np.repeat(ball, 3, axis=0)).model == "surface"

import numpy as np
import pytest

from pc_enhance import Upsampler
from pc_enhance.simulation.room import HALL

BOX = (3, -20, -1, np.inf, 4, 2)


def in_box(xyz):
    return ((xyz >= BOX[:3]) & (xyz <= BOX[3:])).all(1)


def in_range(xyz):
    return np.abs(np.linalg.norm(xyz, axis=1) - 11) <= 3


@pytest.mark.parametrize(
    ("settings", "inside"),
    [({"crop_box": BOX}, in_box), ({"min_range": 8, "max_range": 14}, in_range)],
)
def test_a_region_has_the_whole_scans_new_points_inside_it(upsampler, room, settings, inside):
    result = Upsampler(**settings).run(room)
    assert np.array_equal(result.points[: len(room)], room)
    assert inside(result.generated[:, :3]).all()
    expected = inside(upsampler.run(room).generated[:, :3]).sum()
    assert len(result.generated) == pytest.approx(expected, rel=0.005)


def test_the_box_is_in_the_clouds_frame_and_range_is_from_the_sensor(room):
    origin = (-2.0, 1.0, 1.8)
    room[:, :3] += origin
    new = Upsampler(crop_box=BOX, max_range=12, origin=origin).run(room).generated[:, :3]
    assert len(new) > 1000
    assert in_box(new).all()
    assert 11.9 < np.linalg.norm(new - origin, axis=1).max() < 12.001


def test_an_empty_region_adds_nothing(room):
    result = Upsampler(min_range=500).run(room)
    assert result.model == "lidar"
    assert np.array_equal(result.points, room)


@pytest.mark.parametrize("reflections", [0, 20])
def test_skip_ground_keeps_the_walls(upsampler, room, reflections):
    on_floor = np.flatnonzero(room[:, 2] < -1.75)
    room[np.random.default_rng(0).choice(on_floor, reflections), :3] *= 1.6
    height = Upsampler(skip_ground=True).run(room).generated[:, 2] - HALL[0, 2]
    usual = upsampler.run(room).generated[:, 2] - HALL[0, 2]
    assert (height < 0.1).sum() < 0.02 * (usual < 0.1).sum()
    assert (height > 0.8).sum() > 0.99 * (usual > 0.8).sum()

"""Clouds that are not in their sensor's frame."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from pc_enhance import Upsampler
from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import ConfigError
from pc_enhance.pipelines.locating import estimate_pose, located
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.simulation.room import distance_to_room, scan_room
from pc_enhance.simulation.sensors import Lidar, random_lidar

MOUNTS = [(1, -2, 1.8, 0.1, -0.3, 2), (4e5, 5e6, 200, 0, 1.5, -1)]


@pytest.mark.parametrize("origin", MOUNTS)
def test_a_given_pose_gives_the_points_of_the_sensors_frame(upsampler, room, moved, origin):
    expected = moved(upsampler.run(room).generated, origin)
    found = upsampler.run(moved(room, origin), origin).generated
    assert len(found) == pytest.approx(len(expected), rel=0.002)
    assert np.quantile(cKDTree(expected[:, :3]).query(found[:, :3])[0], 0.99) < 0.01


@pytest.mark.parametrize("origin", MOUNTS)
def test_boxes_and_regions_stay_upright_in_the_clouds_frame(upsampler, room, moved, origin):
    cloud = moved(room, origin)
    every = upsampler.run(cloud, origin).generated[:, :3]
    centre, half = every[len(every) // 2], np.array([2, 3, 6])
    expected = (np.abs(every - centre) <= half).all(1).sum()
    boxed = upsampler.run(cloud, origin, [[*centre, *2 * half, 0]])
    cropped = Upsampler(origin=origin, crop_box=[*centre - half, *centre + half]).run(cloud)
    assert expected > 500
    assert len(boxed.generated) == pytest.approx(expected, rel=0.005)
    assert len(cropped.generated) == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("origin", [(1, 2), (1, 2, 3, 4), (0, 0, np.nan), "roof"])
def test_a_bad_origin_names_both_forms(upsampler, room, origin):
    with pytest.raises(ConfigError, match="origin: must be finite x y z, or x y z roll pitch yaw"):
        upsampler.run(room, origin)


def test_a_sensor_that_hangs_upside_down_still_has_the_ground_below(upsampler, room):
    assert np.allclose(
        upsampler.run(room, (0, 0, 0, np.pi, 0, 0)).points, upsampler(room), atol=0.02
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_sensors_pose_is_estimated_from_its_points(moved, seed):
    rng = np.random.default_rng(seed)
    lidar = random_lidar(rng)
    xyz = rng.permutation(xyz_of(scan_room(lidar, seed)))
    xyz = xyz[xyz[:, 0] > np.abs(xyz[:, 1])] if seed % 4 == 1 else xyz
    origin = (*rng.normal(0, 10.0 ** (seed % 6), 3), *rng.uniform(-0.7, 0.7, 2), rng.uniform(-3, 3))
    pose = estimate_pose(SensorCloud.of(moved(xyz, origin)))
    apex, above = moved(np.array([pose.position, pose.position + pose.axis]), origin, back=True)
    assert apex == pytest.approx([0, 0, lidar.heights], abs=0.02)
    assert above - apex == pytest.approx([0, 0, 1], abs=0.002)


@pytest.mark.parametrize("origin", [*MOUNTS, (0.3, 0, 0, 0, 0, 0), (0, 0, 0, 0.035, 0, 0)])
@pytest.mark.parametrize("given", [None, "position"])
def test_what_is_not_given_of_the_pose_is_estimated(upsampler, room, moved, origin, given):
    result = upsampler.run(moved(room, origin), given and origin[:3])
    assert result.model == "lidar" and len(result.generated) > 2.7 * len(room)
    assert np.mean(distance_to_room(moved(result.generated, origin, back=True)[:, :3]) < 0.1) > 0.98


def test_ranges_and_boxes_follow_an_estimated_sensor(room, moved):
    origin = (50, -20, 2, 0.1, 0, 1)
    result = Upsampler(max_range=10).run(moved(room, origin), boxes=[[57, -24, 2, 9, 9, 9, 0]])
    new = result.generated[:, :3]
    assert len(new) > 1000 and (np.abs(new[:, :2] - (57, -24)) <= 4.5).all()
    assert np.linalg.norm(new - origin[:3], axis=1).max() == pytest.approx(10, abs=0.05)


def test_128_beams_in_a_wrong_frame_and_without_rings_get_lidar(moved):
    xyz = xyz_of(scan_room(Lidar(np.linspace(22.5, -22.5, 128), 1024, range_noise=0.03)))
    assert Upsampler(budget=300).run(moved(xyz, MOUNTS[0])).model == "lidar"


def test_without_a_deadline_earlier_frames_change_nothing(upsampler, room, moved, sphere):
    clouds = [room, moved(room, MOUNTS[0]), moved(room, (0.02, 0, 0, 0, 0, 0))]
    expected = [Upsampler(backend="cpu")(cloud) for cloud in clouds]
    for number in (0, 1, 1, 1, 2, 0, 2):
        assert np.array_equal(upsampler(clouds[number]), expected[number])


def test_located_moves_only_the_clouds_that_show_a_sensor_elsewhere(room, moved, sphere):
    found = located(SensorCloud.of(moved(room, MOUNTS[0])))
    assert found.origin == pytest.approx(MOUNTS[0][:3], abs=0.01)
    assert pytest.approx(found.records[:, :3], abs=1e-4) == found.in_frame(found.values[:3]).T
    u, v = np.indices((120, 160)).reshape(2, -1) / 160 - [[0.4], [0.5]]
    wall = (
        np.c_[np.ones_like(u), u, v] * np.where(np.maximum(abs(u), abs(v)) < 0.2, 1.5, 3)[:, None]
    )
    for points in (room, 9 * sphere(), wall, room[:5], room[:0], np.ones((500, 3))):
        cloud = SensorCloud.of(points)
        assert located(cloud) is cloud

"""Beam recovery, against the beams that made the scan."""

import numpy as np
import pytest

from pc_enhance.cloud.records import xyz_of
from pc_enhance.pipelines.beams.lines import OFF_BEAM
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.simulation.room import room_scan, scan_room
from pc_enhance.simulation.sensors import SENSORS, Lidar

UNEVEN = Lidar(np.r_[15, 10, 7, 4.7, np.linspace(2, -4, 19), -6, -8.8, -15.6, -25], 1200)
LIDARS = {**SENSORS, "uneven": UNEVEN, "four beams": Lidar(np.linspace(6, -12, 4), 500)}


def share_right(points, ring):
    scan = SensorCloud.of(points).scan()
    assert scan is not None
    assert scan.lines.total == ring.max() + 1
    return np.mean(scan.lines.beam.numpy() == ring.max() - ring)


@pytest.mark.parametrize("name", LIDARS)
def test_geometry_alone_gives_the_beams_in_any_order(name):
    scan = np.random.default_rng(0).permutation(scan_room(LIDARS[name]))
    assert share_right(xyz_of(scan), scan["ring"]) > 0.995


@pytest.mark.parametrize("name", ["vlp16", "hdl32"])
@pytest.mark.parametrize("seam", [0, 2.0])
def test_motion_compensation_at_speed(name, seam):
    scan = scan_room(SENSORS[name])
    xyz = xyz_of(scan)
    xyz[:, 0] += 15 * (scan["time"] - 0.05)
    turn = np.array([[np.cos(seam), np.sin(seam), 0], [-np.sin(seam), np.cos(seam), 0], [0, 0, 1]])
    assert share_right(xyz @ turn, scan["ring"]) > 0.95


def test_a_forward_sector():
    scan = scan_room(SENSORS["hdl64"])
    scan = scan[np.abs(np.arctan2(scan["y"], scan["x"])) < 0.7]
    assert share_right(xyz_of(scan), scan["ring"]) > 0.995


def test_coordinates_rounded_to_centimetres():
    scan = room_scan()
    assert share_right(xyz_of(scan).round(2), scan["ring"]) > 0.99


@pytest.fixture
def too_close_for_geometry():
    """Beams 0.05 degrees apart, which only a hint can separate."""
    return scan_room(Lidar(np.linspace(-3, -3.55, 12), 600, range_noise=0))


def test_a_ring_field_in_any_numbering(too_close_for_geometry):
    scan, truth = too_close_for_geometry, too_close_for_geometry["ring"].copy()
    alone = SensorCloud.of(xyz_of(scan)).scan()
    assert alone is None or alone.lines.total != 12
    scan["ring"] = np.random.default_rng(0).permutation(40)[truth]
    assert share_right(scan, truth) == 1


@pytest.mark.parametrize("beams_in_rows", [True, False])
def test_an_organized_cloud_either_way_round(too_close_for_geometry, beams_in_rows):
    scan = too_close_for_geometry.reshape(600, 12)
    scan = scan.T if beams_in_rows else scan
    grid = np.stack([scan[axis] for axis in "xyz"], -1)
    grid[3, 5] = np.nan
    assert share_right(grid, scan["ring"][np.isfinite(grid[..., 0])]) == 1


@pytest.mark.parametrize("rings", [1, 6, 1000])
def test_a_ring_field_that_is_wrong_is_ignored(rings):
    scan = room_scan()
    truth = scan["ring"].copy()
    scan["ring"] = np.arange(len(scan)) // 7 % rings
    assert share_right(scan, truth) == 1


def test_strays_between_beams_are_on_none():
    xyz = xyz_of(room_scan())
    strays = np.c_[np.full(5, 4.0), np.linspace(-0.1, 0.1, 5), np.zeros(5)]
    beam = SensorCloud.of(np.r_[xyz, strays]).scan().lines.beam
    assert (beam[-5:] == OFF_BEAM).all()


@pytest.mark.parametrize("seed", range(4))
def test_clouds_without_beams(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(500, 40_000))
    ball = rng.normal(size=(count, 3))
    u, v = rng.uniform(-20, 20, (2, count))
    for cloud in (
        10 * ball,
        5 * ball / np.linalg.norm(ball, axis=1, keepdims=True),
        np.c_[u, v, np.full(count, -1.7)],
        np.c_[np.full(count, 6.0), u, v],
    ):
        assert SensorCloud.of(cloud).scan() is None


@pytest.mark.parametrize("name", ["000000", "000017", "000029"])
def test_kitti_shuffled_gives_the_beams_of_its_file_order(data_dir, name):
    points = np.fromfile(data_dir / f"kitti/train/velodyne/{name}.bin", "<f4").reshape(-1, 4)
    order = np.random.default_rng(0).permutation(len(points))
    scan = SensorCloud.of(points[order]).scan()
    beam = scan.lines.beam.numpy()[np.argsort(order)]
    assert scan.lines.total == 64
    assert np.mean(beam == OFF_BEAM) < 0.005
    # KITTI writes one beam after another, from the top.
    assert np.mean(np.diff(beam[beam != OFF_BEAM]) < 0) < 0.001

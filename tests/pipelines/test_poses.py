"""Clouds that are not in their sensor's frame."""

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from pc_enhance import Upsampler
from pc_enhance.errors import ConfigError

MOUNTS = [(1, -2, 1.8, 0.1, -0.3, 2), (4e5, 5e6, 200, 0, 1.5, -1)]


def mounted(points, origin):
    moved = points.astype(float)
    moved[:, :3] = Rotation.from_euler("xyz", origin[3:]).apply(moved[:, :3]) + origin[:3]
    return moved


@pytest.mark.parametrize("origin", MOUNTS)
def test_a_given_pose_gives_the_points_of_the_sensors_frame(upsampler, room, origin):
    expected = mounted(upsampler.run(room).generated, origin)
    found = upsampler.run(mounted(room, origin), origin).generated
    assert len(found) == pytest.approx(len(expected), rel=0.002)
    assert np.quantile(cKDTree(expected[:, :3]).query(found[:, :3])[0], 0.99) < 0.01


@pytest.mark.parametrize("origin", MOUNTS)
def test_boxes_and_regions_stay_upright_in_the_clouds_frame(upsampler, room, origin):
    cloud = mounted(room, origin)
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

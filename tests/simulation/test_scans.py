import numpy as np
import pytest

pytest.importorskip("embreex")

from pc_enhance.cloud.records import xyz_of
from pc_enhance.evaluation.picture import save_before_after
from pc_enhance.simulation.drive import random_scan, simulated_drive
from pc_enhance.simulation.room import HALL, distance_to_room
from pc_enhance.simulation.scene import BOX, Part, Scene, placed, pose
from pc_enhance.simulation.sensors import SENSORS


def test_ray_casting_hits_the_known_surfaces():
    hall = placed(BOX, (*HALL.mean(0)[:2], HALL[0, 2]), HALL[1] - HALL[0])
    mount = pose(1, -2, 0.3, 0.05, -0.1, 1)
    scan = Scene([Part(hall, 0.8)]).scan(SENSORS["hdl64"], mount, np.random.default_rng(0))
    assert len(scan) > 0.999 * 64 * 2048
    assert distance_to_room(xyz_of(scan) @ mount[:3, :3].T + mount[:3, 3]).max() < 0.06


def test_a_seed_fixes_the_scan():
    first, again, other = (random_scan(np.random.default_rng(s), [], []) for s in (1, 1, 2))
    assert first.tobytes() == again.tobytes() != other.tobytes()


def test_a_drive_is_densified_and_pictured(tmp_path, upsampler):
    from matplotlib.image import imread

    result = upsampler.run(simulated_drive("vlp16", 2)[1])
    assert len(result.points) > 3 * result.n_measured > 45_000
    xyz = xyz_of(result.points)
    save_before_after(xyz[: result.n_measured], xyz[result.n_measured :], tmp_path / "a.png")
    before, after = np.array_split(imread(tmp_path / "a.png")[..., :3].max(2) > 0.3, 2, axis=1)
    assert after.sum() > 2 * before.sum() > 0

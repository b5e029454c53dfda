from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from matplotlib.image import imread

from pc_enhance.cli.main import main
from pc_enhance.cloud.records import measured, xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.evaluation.camera import Camera
from pc_enhance.evaluation.picture import Shown
from pc_enhance.io.files import write_points


def test_the_picture_has_colour_only_after_densifying(tmp_path, room, capsys):
    write_points(tmp_path / "a.bin", room)
    assert main(["view", str(tmp_path / "a.bin"), str(tmp_path / "a.png")]) == 0
    before, after = np.split(np.ptp(imread(tmp_path / "a.png")[..., :3], axis=2) > 0.3, 2, axis=1)
    assert not before.any() and after.sum() > 1000
    for options, cause in [
        (["--frame", "1"], "frames 0 to 0"),
        (["a.bin"], "must end in .png"),
        (["--complete", "--ratio", "2"], "--ratio is for densifying"),
    ]:
        assert main(["view", str(tmp_path / "a.bin"), *options]) == 1
        assert cause in capsys.readouterr().err


def test_the_camera_frames_objects_depth_frames_and_far_scans(sphere, depth_frame, room):
    far = room[:, :3] + np.array([5e5, 4e6, 100])
    for xyz in (sphere(), 1000 * sphere() + 77, xyz_of(measured(depth_frame())), far):
        u, v, depth = Camera.facing(xyz).project(xyz)
        assert np.mean((depth > 0) & (np.abs(u) < 0.56) & (np.abs(v) < 0.36)) > 0.95
        assert np.ptp(u) > 0.3


def test_the_camera_turns_to_new_points_behind_the_sensor(room, sphere):
    car = sphere(100) + np.array([-9, 3, -1])
    u, v, depth = Camera.facing(room[:, :3], car).project(car)
    assert depth.min() > 0 and np.hypot(u, v).max() < 0.36


@pytest.mark.parametrize("count", [0, 1])
def test_a_degenerate_cloud_is_drawn(tmp_path, count):
    Shown("", np.ones((count, 3)), np.empty((0, 3)), None).save(tmp_path / "a.png")
    assert imread(tmp_path / "a.png").size


def test_the_viewer_serves_on_loopback_and_follows_its_slider(sphere):
    pytest.importorskip("viser")
    from pc_enhance.evaluation.viewer import Viewer

    def load(number):
        if number == 2:
            raise CloudError("damaged")
        return Shown("a", sphere(100 + number), sphere(300), None)

    viewer = Viewer(load, count=3, first=0, port=0)
    try:
        assert viewer.server.get_host() == "127.0.0.1"
        assert b"<html" in build_opener(ProxyHandler({})).open(viewer.url, timeout=60).read()
        for number, expected in [(1, [101, 300]), (2, [0, 0]), (0, [100, 300])]:
            viewer.slider.value = number
            viewer.await_move()
            assert [len(cloud.points) for cloud in viewer.clouds] == expected
    finally:
        viewer.server.stop()

"""Fast DDS reads its profile once in a process, so each measurement here gets its own."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the `ros` extra")

from rclpy.utilities import get_rmw_implementation_identifier

from pc_enhance.errors import PcEnhanceError
from pc_enhance.ros import dds
from pc_enhance.ros.harness.measure import measure_node
from pc_enhance.ros.harness.probe import private_environment


def measure(*clouds, **options):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure_node, clouds, **options).result()


def test_the_profile_carries_big_best_effort_clouds(scripted_executable):
    if "fastrtps" not in get_rmw_implementation_identifier():
        pytest.skip("the profile is for Fast DDS")
    if obstacle := dds.obstacle_to_profile(private_environment()):
        pytest.skip(obstacle)
    cloud = np.ones((250_000, 4), np.float32)
    options = {"parameters": {"frame_timeout": 10}, "executable": scripted_executable}
    result = measure(cloud, frames=4, rate_hz=1, reliable=False, **options)
    assert (result.sent, result.lost, result.passed_through) == (4, 0, 0)
    assert (result.n_measured, len(result.output)) == (250_000, 500_000)
    assert result.backend == "scripted"
    assert (result.latencies_ms > 0).all() and result.startup_s > 0 and result.resident_mb > 0


def test_frames_that_the_node_cannot_serve_are_counted(scripted_executable, scripted, scan):
    clouds = [scan(4)] * 10 + [scan(4, scripted.SLOW)] * 40 + [scan(4, scripted.REFUSE)] * 10
    result = measure(*clouds, frames=60, rate_hz=30, executable=scripted_executable)
    assert result.lost > 0 and result.passed_through > 0


def test_each_cloud_can_come_with_boxes(scripted_executable, scan):
    executable = [*scripted_executable[:-1], "pc_enhance.ros.complete_node:CompleteNode"]
    options = {"parameters": {"box_source": "topic", "box_wait": 1}, "executable": executable}
    boxes = [np.ones((2, 7)), np.ones((3, 7))]
    result = measure(scan(4), scan(4), frames=4, rate_hz=5, boxes=boxes, **options)
    assert set(result.generated) == {2, 3}


def test_a_node_that_fails_gives_its_cause(scripted_executable, scan, tmp_path):
    (script := tmp_path / "script").write_text("broken")
    with pytest.raises(PcEnhanceError, match=r"status 1.*the weights are broken"):
        measure(scan(4), parameters={"model": str(script)}, executable=scripted_executable)


def test_the_wait_for_new_points_is_bounded(scripted_executable, scripted, scan):
    with pytest.raises(PcEnhanceError, match="no points within 1 s"):
        measure(scan(4, scripted.REFUSE), startup_limit_s=1, executable=scripted_executable)


def test_the_demo_reports_and_draws(tmp_path):
    pytest.importorskip("embreex", reason="the simulator needs embreex")
    command = [sys.executable, "-m", "pc_enhance.ros.demo", "--frames", "3"]
    picture = tmp_path / "demo.png"
    done = subprocess.run([*command, "--picture", picture], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert " Hz" in done.stdout and "ms median" in done.stdout
    assert picture.read_bytes().startswith(b"\x89PNG")

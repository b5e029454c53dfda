"""The launch file under the real `ros2 launch`, from a colcon build."""

import os
import re
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

# From the repository's root, `launch` always imports: it is our folder.
pytest.importorskip("launch_ros", reason="needs ROS 2 with launch_ros")
pytest.importorskip("colcon_ros", reason="needs colcon")

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from pc_enhance.ros import dds
from pc_enhance.ros.harness.probe import private_environment


def build(workspace, *options):
    (workspace / "src").mkdir()
    (workspace / "src/pc_enhance").symlink_to(Path(__file__).parents[2])
    colcon = [sys.executable, "-m", "colcon", "build", "--event-handlers", "console_direct-"]
    subprocess.run([*colcon, *options], cwd=workspace, check=True)
    return workspace / "install"


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    return build(tmp_path_factory.mktemp("workspace"))


@pytest.fixture
def ros2(install):
    """A `ros2` command line, run in the workspace with its overlay sourced."""
    script = 'cd "$0" && source local_setup.bash && exec ros2 "$@"'
    return lambda *arguments: ["bash", "-c", script, str(install), *arguments]


@pytest.fixture
def launch(start, ros2):
    def run(*arguments, file="upsample"):
        def command(namespace):
            topics = [f"input:={namespace}/input", f"output:={namespace}/dense"]
            names = [f"namespace:={namespace}", *topics]
            return ros2("launch", "pc_enhance", f"{file}.launch.py", *names, *arguments)

        return start(command=command, output="dense")

    return run


def test_launch_densifies_with_the_given_parameters(launch, install, scan, tmp_path):
    (params := tmp_path / "params.yaml").write_text(
        "/**/upsample: {ros__parameters: {ratio: 8, steps: 2, frame_timeout: 10}}"
    )
    session = launch(f"params_file:={params}", "ratio:=2", "max_range:=50", "threads:=1")
    session.until_enhanced(points := scan(1024))
    assert points.size < session.exchange(points).width <= 2 * points.size
    values = session.probe.call(
        GetParameters, "get_parameters", names=["ratio", "steps", "max_range"]
    )
    assert list(map(parameter_value_to_python, values.values)) == [2, 2, 50.0]

    pid = int(session.node.log.split("process started with pid [")[1].split("]")[0])
    if not dds.obstacle_to_profile(private_environment()):
        variables = Path(f"/proc/{pid}/environ").read_text()
        assert all(f"{name}={install}/" in variables for name in dds.PROFILE_VARIABLES)

    os.kill(pid, signal.SIGINT)  # As a terminal's Ctrl-C does, beside the one that launch sends.
    assert session.node.stop() == 0
    assert "finished cleanly" in session.node.log


def test_the_shipped_parameter_file_is_accepted(launch):
    session = launch("threads:=1")
    session.wait(lambda: "Active:" in session.node.log)
    assert "unknown parameter" not in session.node.log


@pytest.mark.parametrize(
    ("file", "boxes", "source"),
    [
        ("complete", [], "the built-in proposer"),
        ("complete", ["boxes:=boxes"], "/boxes"),
        ("enhance", ["boxes:=/objects", "ratio:=2"], "/objects"),
    ],
)
def test_the_completing_nodes_launch(launch, scan, file, boxes, source):
    session = launch(*boxes, "threads:=1", "output_layout:=PointXYZIRC", file=file)
    session.stream_until(scan(1024), lambda new: bool(new.width) == (file == "enhance"))
    assert session.outputs[session.stamp].point_step == 16
    assert session.generated[session.stamp].fields[-1].name == "object_id"
    assert re.search(f"Boxes come from .*{source}", session.node.log)
    assert "unknown parameter" not in session.node.log
    assert session.node.stop() == 0


def test_a_missing_parameter_file_is_an_error(launch):
    session = launch("params_file:=absent.yaml")
    assert session.exit_status() != 0
    assert "no such file: absent.yaml" in session.node.log


def test_build_only_hands_the_configured_model_to_the_engine_command(launch, tmp_path):
    (params := tmp_path / "params.yaml").write_text(
        "/**: {ros__parameters: {model: absent.safetensors}}"
    )
    session = launch(f"params_file:={params}", "build_only:=true")
    assert session.exit_status() != 0
    assert "absent.safetensors" in session.node.log
    assert "the engine was not built" in session.node.log


def test_the_command_and_the_package_data_are_installed(ros2, install):
    usage = subprocess.check_output(ros2("run", "pc_enhance", "pc_enhance", "--help"), text=True)
    assert "upsample" in usage
    assert list(install.glob("**/pc_enhance/trt_plugins/CMakeLists.txt"))
    assert list(install.glob("**/pc_enhance/weights/*.safetensors"))


def test_colcon_test_runs_pytest(install):
    colcon = [sys.executable, "-m", "colcon", "test", "--return-code-on-test-failure"]
    one = "tests/test_packaging.py::test_the_versions_agree"
    subprocess.run([*colcon, "--pytest-args", one], cwd=install.parent, check=True)
    assert 'tests="1"' in (install.parent / "build/pc_enhance/pytest.xml").read_text()


def test_a_symlink_install_builds(tmp_path):
    install = build(tmp_path, "--symlink-install") / "pc_enhance"
    assert (install / "lib/pc_enhance/upsample_node").is_file()
    assert (install / "share/pc_enhance/launch/upsample.launch.py").is_file()


def test_the_rgbd_file_and_the_budget_and_boxes_arguments(launch, install):
    params = next(Path(install).rglob("upsample_rgbd.yaml"))
    session = launch(f"params_file:={params}", "budget:=900", "boxes:=objects", "threads:=1")
    across, down = np.meshgrid(np.linspace(-1, 1, 80), np.linspace(-0.7, 0.7, 60))
    wall = np.stack([across, down, 2 + 0.2 * across], -1).reshape(-1, 3).astype(np.float32)
    session.until_enhanced(wall)
    assert len(wall) < session.exchange(wall).width <= len(wall) + 900
    assert "unknown parameter" not in session.node.log
    pid = int(session.node.log.split("process started with pid [")[1].split("]")[0])
    assert "boxes:=objects" in Path(f"/proc/{pid}/cmdline").read_text()


def test_kitti_replays_through_both_nodes(start, ros2, kitti_folder):
    line = ros2("launch", "pc_enhance", "kitti.launch.py", "rviz:=false")
    session = start(command=lambda _: [*line, f"path:={kitti_folder}"], output="/points_dense")
    completed = []
    session.probe.listen("/points_complete", completed.append)
    session.wait(lambda: completed and any(cloud.width for cloud in session.generated.values()))
    assert completed[0].width >= 16 * 400 and completed[0].header.frame_id == "velodyne"
    listeners = session.probe.node.get_subscriptions_info_by_topic("/boxes")
    assert {listener.node_name for listener in listeners} == {"complete"}
    shares, share = [], max(1, len(os.sched_getaffinity(0)) // 2)
    for pid in re.findall(r"_node-\d+\]: process started with pid \[(\d+)", session.node.log):
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        overrides = [file for flag, file in pairwise(words) if flag == "--params-file"][-1]
        shares.append(f"threads: {share}\n" in Path(overrides).read_text())
    assert shares == [True, True]
    assert session.node.stop() == 0 and session.node.log.count("finished cleanly") == 3

    failed = start(command=lambda _: [*line, "path:=absent"])
    assert failed.exit_status() != 0 and "absent: No such file" in failed.node.log

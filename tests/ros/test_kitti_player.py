"""kitti_player in a process of its own."""

import sys
import time
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the `ros` extra")

from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from pc_enhance.cli.main import main
from pc_enhance.cloud.layout import view
from pc_enhance.ros.boxes import read_boxes, seconds
from pc_enhance.ros.harness.node_process import NodeProcess, node_command
from pc_enhance.ros.harness.probe import Probe, private_environment

PLAYER = (sys.executable, "-m", "pc_enhance.ros.kitti_player")
PATIENCE = 90


@pytest.fixture
def play():
    """Starts the player, and returns it, a probe and what the probe has heard on each topic."""

    def start(**parameters):
        environment = private_environment()
        probe = stack.enter_context(Probe(environment))
        heard = {"points": [], "boxes": [], "/clock": [], "arrivals": []}
        for topic, kind in [("boxes", MarkerArray), ("/clock", Clock), ("points", PointCloud2)]:
            probe.node.create_subscription(kind, topic, heard[topic].append, 100)
        probe.listen("points", lambda _: heard["arrivals"].append(time.monotonic()))
        command = node_command(probe.namespace, {"wait_for": "probe"} | parameters, PLAYER)
        return stack.enter_context(NodeProcess(command, environment)), probe, heard

    with ExitStack() as stack:
        yield start


def test_a_folder_loops_thinned_with_its_times_and_boxes(play, kitti_folder):
    player, probe, heard = play(path=str(kitti_folder), rate=0.25)
    assert probe.spin(PATIENCE, lambda: len(heard["arrivals"]) > 3 and len(heard["points"]) > 3), (
        player.log
    )
    stamps = [seconds(cloud.header) for cloud in heard["points"][:4]]
    assert stamps == pytest.approx([1, 1.1, 1, 1.1])
    assert heard["arrivals"][3] - heard["arrivals"][0] > 0.8
    whole = np.fromfile(kitti_folder / "velodyne/000000.bin", "f4").reshape(64, -1, 4)
    assert view(heard["points"][0]).tobytes() == whole[::4].tobytes()
    boxes = read_boxes(heard["boxes"][0])
    assert (boxes.classes, boxes.frames, boxes.stamp) == (["Car"], ["velodyne"], stamps[0])
    ticks = [tick.clock.sec + 1e-9 * tick.clock.nanosec for tick in heard["/clock"]]
    assert any(1 < tick < 1.1 for tick in ticks) and any(b < a for a, b in pairwise(ticks))
    assert player.stop() == 0


def test_a_bag_plays_whole_once_with_its_other_topics(play, kitti_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PC_ENHANCE_CACHE", str(tmp_path / "cache"))
    assert main(["convert", str(kitti_folder), str(tmp_path / "a.mcap")]) == 0
    player, probe, heard = play(path=str(tmp_path / "a.mcap"), beams=64, loop=False)
    assert probe.spin(PATIENCE, lambda: player.process.poll() is not None)
    assert player.process.returncode == 0, player.log
    scans = [file.read_bytes() for file in sorted(kitti_folder.glob("velodyne/*"))]
    assert [cloud.data.tobytes() for cloud in heard["points"]] == scans
    assert len(heard["boxes"]) == 2


def test_static_transforms_reach_a_late_subscriber(play, kitti_folder):
    messages = pytest.importorskip("tf2_msgs.msg")
    player, probe, heard = play(path=str(kitti_folder), rate=0.001)
    assert probe.spin(PATIENCE, lambda: heard["points"]), player.log
    latched, static = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL), []
    probe.node.create_subscription(messages.TFMessage, "/tf_static", static.append, latched)
    assert probe.spin(PATIENCE, lambda: len(static) == 2)
    links = [(t.header.frame_id, t.child_frame_id) for m in static for t in m.transforms]
    assert links == [("base_link", "velodyne"), ("velodyne", "replay")]


def test_a_wrong_path_names_the_cause(play, tmp_path):
    player, _, _ = play(path=str(tmp_path))
    assert player.process.wait(PATIENCE) == 1 and "holds no point files" in player.log

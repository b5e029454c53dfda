"""The node among others: QoS, layouts, parameters, TF and time, over real DDS."""

import math
from importlib.util import find_spec

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the `ros` extra")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

from pc_enhance.cloud import autoware, layout
from pc_enhance.cloud.records import MAX_POINTS, xyz_of
from pc_enhance.errors import ConfigError
from pc_enhance.ros.harness.node_process import NodeProcess, node_command
from pc_enhance.ros.messages import to_message


def test_parameters_change_while_it_runs(running, scripted, scan):
    session, points = running(), scan(4)
    worker = session.probe.status["worker_pid"]
    session.probe.set_parameters({"ratio": 8, "output_layout": "PointXYZIRCAEDT"})
    output = layout.view(session.exchange(points))
    assert output.dtype == autoware.XYZIRCAEDT
    np.testing.assert_allclose(output["z"][points.size :], points["z"].ravel() + 2, atol=1e-6)
    np.testing.assert_allclose(output["distance"], np.linalg.norm(xyz_of(output), axis=1), 1e-6)

    session.probe.set_parameters({"output_layout": "input", "mark_generated": True})
    assert layout.view(session.exchange(points))["generated"].tolist() == [0] * 64 + [1] * 64

    session.probe.set_parameters({"deadline_ms": 100})
    assert session.exchange(scan(4, scripted.SLOW)).width == points.size
    session.logs("longer than deadline_ms")

    for change, reason in [
        ({"ratio": 33}, r"not 33 \(its range is >= 2 and <= 32\)"),
        ({"output_layout": "xyz"}, "PointXYZIRC"),
        ({"model": "lidar"}, "clean up the node first"),
        ({"output_reliability": "best_effort"}, "restart the node"),
    ]:
        with pytest.raises(ConfigError, match=reason):
            session.probe.set_parameters(change)
    session.probe.set_parameters({"model": "auto"})  # As loading a whole file does.
    session.reports(worker_pid=worker, passed_late=1)


def test_no_work_is_done_without_subscribers(running, scripted, scan):
    session = running()
    node = session.probe.node
    for subscription in [s for s in node.subscriptions if "output" in s.topic_name]:
        node.destroy_subscription(subscription)
    while session.probe.status["message"] != "idle: no subscribers":
        assert session.send(scan(4)) < 500
        session.probe.spin(0.2)
    assert session.probe.status["level"] == DiagnosticStatus.OK
    session.send(scan(4, scripted.ABORT))
    session.probe.next_status()
    assert session.probe.next_status()["worker_failures"] == "0"


def test_qos_can_be_overridden_and_a_mismatch_is_named(start, scripted_executable, scan):
    settings = {"input_reliability": "reliable", "output_reliability": "best_effort"}
    session, heard = start(scripted_executable, reliable=False, **settings), []
    probe = session.probe
    session.wait(lambda: "input_reliability is reliable" in probe.status.get("message", ""))
    (output,) = probe.node.get_publishers_info_by_topic(f"{probe.namespace}/output")
    assert output.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    probe.node.create_subscription(PointCloud2, "output", heard.append, qos_profile_sensor_data)
    probe.set_parameters({"input_reliability": "auto"})
    while not probe.spin(0.2, lambda: heard):
        assert session.send(scan(4)) < 500


def test_instances_share_an_input_and_keep_their_own_names(running, scripted_executable, scan):
    session, heard, names = running(), [], set()
    probe, space = session.probe, session.probe.namespace
    command = [*node_command(f"{space}/rear", {"ratio": 8}, scripted_executable), "-r"]
    probe.listen("rear/output/generated", heard.append)
    probe.node.create_subscription(
        DiagnosticArray, "rear/diagnostics", lambda report: names.add(report.status[0].name), 10
    )
    with NodeProcess([*command, f"input:={space}/input"], session.environment):
        while not probe.spin(0.2, lambda: names and heard and heard[-1].width):
            assert session.send(scan(4)) < 500
    front = session.new_points(heard[-1].header.stamp.sec)
    np.testing.assert_allclose(layout.view(heard[-1])["z"], front["z"] + 1, atol=1e-6)
    assert names == {f"{space}/rear/upsample"}


def test_a_latched_cloud_is_heard_once(running, scan):
    session, stamps = running(), []
    probe = session.probe
    probe.listen("output", lambda message: stamps.append(message.header.stamp.sec))
    probe.node.destroy_publisher(probe.input)
    probe.spin(0.5)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    probe.input = probe.node.create_publisher(PointCloud2, "input", latched)
    assert session.exchange(scan(4)).width == 128
    probe.spin(0.5)
    assert stamps == [session.stamp]


def test_a_cloud_past_the_limit_passes_without_the_model(running):
    session = running()
    points = np.ones((MAX_POINTS + 1, 3), np.float32)
    for subscription in [s for s in session.probe.node.subscriptions if s.topic == "output"]:
        session.probe.node.destroy_subscription(subscription)
    assert not len(session.new_points(session.send(to_message(points))))
    session.reports(passed_too_large=1)


def test_every_transition_ends_cleanly_under_load(running, scripted, scan):
    session = running()
    probe = session.probe
    probe.node.create_timer(0.02, lambda: session.send(scan(4, scripted.SLOW)))
    for label in ["deactivate", "activate", "deactivate", "cleanup", "configure", "activate"]:
        probe.spin(0.1)
        assert probe.call(ChangeState, "change_state", transition=Transition(label=label)).success
    stamp = session.stamp
    session.wait(lambda: any(new.width for at, new in session.generated.items() if at > stamp))
    assert probe.call(ChangeState, "change_state", transition=Transition(label="shutdown")).success
    assert session.node.stop() == 0
    assert "Traceback" not in session.node.log and "[ERROR]" not in session.node.log


def test_a_looping_bag_holds_nothing_up(running, scripted, scan):
    session = running(use_sim_time=True)
    session.stamp = 1000
    hung = session.send(scan(4, scripted.HANG))
    session.stamp = 500
    assert session.exchange(scan(4)).width == session.outputs[hung].width == 64
    session.reports(time_jumps=1)


@pytest.mark.skipif(find_spec("tf2_ros") is not None, reason="tf2_ros is installed")
def test_without_tf2_a_sensor_frame_is_explained(running, scan):
    session = running()
    session.probe.set_parameters({"sensor_frame": "velodyne"})
    assert session.exchange(scan(4)).width == 64
    session.logs("tf2_ros is not installed")


def transform(parent, child, stamp, x, pitch=0.0):
    from geometry_msgs.msg import TransformStamped
    from tf2_msgs.msg import TFMessage

    one = TransformStamped(child_frame_id=child)
    one.header.frame_id, one.header.stamp.sec, one.transform.translation.x = parent, stamp, x
    one.transform.rotation.y, one.transform.rotation.w = math.sin(pitch / 2), math.cos(pitch / 2)
    return TFMessage(transforms=[one])


def test_the_sensor_is_found_by_tf_at_the_clouds_stamp(running, scan):
    pytest.importorskip("tf2_ros")
    session, mount = running(box_wait=0.5), transform("base", "velodyne", 0, 1.0, pitch=0.25)
    session.probe.set_parameters({"sensor_frame": "velodyne"})
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    session.publisher(type(mount), "/tf_static", latched).publish(mount)
    moving = session.publisher(type(mount), "/tf")

    def pose_at(stamp, positions):
        """The transforms come after the cloud."""
        session.stamp = stamp - 1
        session.generated.clear()
        session.send(to_message(scan(4), "map"))
        session.probe.spin(0.05)
        for at, x in positions.items():
            moving.publish(transform("map", "base", at, x))
        return xyz_of(session.new_points(stamp)).ravel()

    assert pose_at(1001, {1000: 10.0, 1002: 30.0}) == pytest.approx([21, 0, 0, 0, 0.25, 0])
    assert not len(pose_at(1003, {}))
    session.logs("no transform from 'velodyne' to 'map'")
    # A simulator is reset: TF would refuse these as old, or answer from the last run.
    assert pose_at(1001, {1000: 50.0, 1002: 70.0})[0] == pytest.approx(61)
    assert pose_at(900, {900: 5.0})[0] == pytest.approx(6)


def test_boxes_are_moved_by_tf(running, scan, box_message):
    pytest.importorskip("tf2_ros")
    session = running("pc_enhance.ros.complete_node:CompleteNode", box_source="topic", box_wait=0.5)
    stamp = session.stamp + 1
    boxes = box_message("MarkerArray", stamp, [[110, 2, 0, 4, 2, 1.5, 0]], frame="map")
    for topic, message in [("/tf", transform("map", "lidar", stamp, 100.0)), ("boxes", boxes)]:
        session.publisher(type(message), topic).publish(message)
    assert xyz_of(session.new_points(session.send(scan(4)))).tolist() == [[10, 2, 0]]

"""The node's own behaviour, over real DDS, around a pipeline whose output is known."""

import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the `ros` extra")

from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import PointField

from pc_enhance.cloud import layout
from pc_enhance.cloud.records import as_records, raw_bytes
from pc_enhance.config import NodeConfig, UpsampleConfig
from pc_enhance.ros.messages import to_message


def test_the_output_has_the_inputs_header_layout_and_bytes(running, scan):
    session = running()
    for order in "<>":
        points = scan(dtype=scan().dtype.newbyteorder(order))
        points["x"][0, 0], points["y"][1, 1] = np.nan, np.inf
        points["x"][2, 2] = points["y"][2, 2] = points["z"][2, 2] = 0
        valid = np.delete(raw_bytes(as_records(points)), [0, 257, 514], axis=0)
        message = to_message(points, "os_sensor")
        message.header.stamp.nanosec, message.is_dense = 123456789, True
        message.fields.append(PointField(name="odd", offset=40, datatype=99, count=2))

        output = session.exchange(message)
        session.wait(lambda: session.stamp in session.generated)
        generated = session.generated[session.stamp]
        for cloud, width in [(output, 2 * len(valid)), (generated, len(valid))]:
            for name in ("header", "fields", "point_step", "is_bigendian"):
                assert getattr(cloud, name) == getattr(message, name)
            assert (cloud.height, cloud.width, cloud.row_step) == (1, width, 48 * width)
            assert cloud.is_dense and np.isfinite(layout.view(cloud)["y"]).all()
        assert bytes(output.data) == valid.tobytes() + bytes(generated.data)


def test_odd_and_damaged_clouds_do_not_stop_the_node(running, scan):
    session = running()
    short, flat, wrong_step = (to_message(scan()) for _ in range(3))
    del short.data[-1]
    del flat.fields[2]
    for count, (message, cause) in enumerate([(short, "too short"), (flat, "no field 'z'")], 1):
        stamp = session.send(message)
        session.wait(lambda n=count: session.probe.status["frames_unreadable"] == str(n))
        assert cause in session.probe.status["message"]
        assert stamp not in session.outputs
    assert "Dropped an unreadable cloud: the data is too short" in session.node.log

    wrong_step.row_step = 0
    for _ in range(2):
        assert session.exchange(wrong_step).row_step == 2 * scan().nbytes
    assert session.node.log.count("row_step is 0") == 1

    empty = session.exchange(scan(0))
    assert (empty.width, empty.point_step, empty.fields) == (0, 48, wrong_step.fields)


def test_a_best_effort_publisher_connects(running, scan):
    session = running(reliable=False)
    assert session.exchange(scan(8)).width == 2 * scan(8).size
    assert session.probe.status["input_reliability"] == "best_effort"
    assert "incompatible" not in session.node.log
    # Silence is how such a publisher's big clouds get lost.
    session.wait(lambda: "start the driver with" in session.node.log)


def test_an_untuned_reliable_publisher_loses_no_big_cloud(running, scan):
    session, points = running(), scan(2048)
    session.wait(lambda: session.probe.status["input_reliability"] == "reliable")
    assert points.nbytes > 1.5e6
    for _ in range(5):
        assert session.exchange(points).width == 2 * points.size


def test_a_best_effort_publisher_is_heard_beside_a_reliable_one(running, scan):
    session = running()
    probe = session.probe
    probe.input = probe.node.create_publisher(
        probe.input.msg_type, "input", qos_profile_sensor_data
    )
    session.until_enhanced(scan(4))
    session.wait(lambda: probe.status["input_reliability"] == "best_effort")


def test_turning_reliable_repeats_no_frame(running, scan):
    session, stamps = running(reliable=False), []
    probe = session.probe
    probe.listen("output", lambda message: stamps.append(message.header.stamp.sec))
    probe.node.destroy_publisher(probe.input)
    probe.input = probe.node.create_publisher(probe.input.msg_type, "input", 10)
    session.wait(lambda: probe.input.get_subscription_count() == 2)
    probe.spin(0.5)
    sent = [session.exchange(scan(4)).header.stamp.sec for _ in range(3)]
    session.wait(lambda: sent[-1] in stamps and probe.input.get_subscription_count() == 1)
    assert stamps == sent


def test_the_newest_frame_wins_and_the_rest_are_counted(running, scripted, scan):
    session = running(error_after=1)
    slow, levels = scan(4, scripted.SLOW), []
    for _ in range(3):
        session.exchange(slow)
    first = session.stamp + 1
    while DiagnosticStatus.ERROR not in levels:
        assert session.send(slow) < first + 500
        session.probe.spin(scripted.SLOW_SECONDS / 5)
        if "dropping clouds" in session.probe.status["message"]:
            levels.append(session.probe.status["level"])
    assert levels[0] == DiagnosticStatus.WARN
    session.wait(lambda: session.stamp in session.outputs)
    lost = set(range(first, session.stamp)) - session.outputs.keys()
    session.probe.next_status()
    status = session.probe.next_status()
    assert len(lost) > (session.stamp - first) / 2
    assert 0.8 * len(lost) <= int(status["frames_dropped_overload"]) <= len(lost)
    assert float(status["input_hz"]) > 2 * float(status["output_hz"]) > 0
    assert 200 <= float(status["model_p50_ms"]) <= float(status["latency_p99_ms"])


@pytest.mark.parametrize("fault", ["RAISE", "HANG", "ABORT"])
def test_the_measured_cloud_survives_a_fault(running, scripted, scan, fault):
    session = running(frame_timeout=1, hang_timeout=2)
    points = scan(8, getattr(scripted, fault))
    assert bytes(session.exchange(points).data) == raw_bytes(as_records(points)).tobytes()
    session.until_enhanced(scan(4))
    session.wait(lambda: session.probe.status["worker_failures"] != "0")
    assert re.search(r"ERROR.*The model cannot run", session.node.log)


def test_clouds_pass_through_while_the_model_starts_or_fails_to(
    start, scripted_executable, scan, tmp_path
):
    (script := tmp_path / "script").write_text("wait")
    session = start(scripted_executable, model=str(script), startup_wait=0)
    session.stream_until(scan(4), lambda generated: generated.width == 0)
    script.write_text("broken")
    session.wait(lambda: session.probe.status.get("level") == DiagnosticStatus.ERROR)
    assert "the weights are broken" in session.probe.status["message"]
    assert session.exchange(scan(4)).width == scan(4).size
    script.unlink()
    session.until_enhanced(scan(4))


def test_diagnostics_and_logs_need_no_clock(running, scan):
    session = running(use_sim_time=True)
    assert re.search(r"WARN.*falling back, loudly", session.node.log)
    session.wait(lambda: "no clouds on" in session.probe.status["message"])
    assert session.probe.status["level"] == DiagnosticStatus.WARN
    session.exchange(scan(8))
    session.wait(lambda: session.probe.status["level"] == DiagnosticStatus.OK)
    expected = {"model": "scripted", "backend": "scripted", "points_generated": "128"}
    assert expected.items() <= session.probe.status.items()


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def shared_files(pid):
    return set(map(Path, re.findall(r"/dev/shm/\S+", Path(f"/proc/{pid}/maps").read_text())))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_node(running, scripted, scan, number):
    session = running(frame_timeout=0.5)
    node, worker = session.node.process, int(session.probe.status["worker_pid"])
    assert not shared_files(worker)
    # Fast DDS's own segments, which are not the probe's.
    segments = {
        path
        for path in shared_files(node.pid)
        if re.fullmatch(r"fast(dds|rtps)_[0-9a-f]+", path.name)
        and any(
            link.resolve() == Path(f"{path}_el") for link in Path(f"/proc/{node.pid}/fd").iterdir()
        )
    }
    assert segments or "fastrtps" not in get_rmw_implementation_identifier()
    session.exchange(scan(4, scripted.HANG))

    deadline = time.monotonic() + 60
    while node.poll() is None or not has_ended(worker):
        assert time.monotonic() < deadline
        node.send_signal(number)  # Again and again, as an impatient user would.
        time.sleep(0.02)
    if number == signal.SIGKILL:
        for path in segments:  # A killed Fast DDS cannot remove these.
            path.unlink(missing_ok=True)
            Path(f"{path}_el").unlink(missing_ok=True)
    else:
        assert node.returncode == 0
        assert "Traceback" not in session.node.log
        assert not any(path.exists() for path in segments)


def test_ctrl_c_ends_a_long_start(start, scripted_executable, tmp_path):
    (script := tmp_path / "script").write_text("wait")
    session = start(scripted_executable, model=str(script))
    session.wait(lambda: "falling back" in session.node.log)
    assert session.node.stop() == 0


def test_a_lifecycle_manager_can_drive_the_node(start, scripted_executable, scan):
    session = start(scripted_executable, autostart=False)

    def change(label):
        return session.probe.call(
            ChangeState, "change_state", transition=Transition(label=label)
        ).success

    def set_threads(value):
        parameters = [Parameter("threads", value=value).to_parameter_msg()]
        return session.probe.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    assert session.probe.call(GetState, "get_state").current_state.label == "unconfigured"
    assert "its range is >= 0 and <= 256" in set_threads(257).reason
    for _ in range(2):
        assert set_threads(1).successful
        assert change("configure") and change("activate")
        session.until_enhanced(scan(4))
        assert "clean up" in set_threads(2).reason
        session.probe.status = {}
        session.wait(lambda: session.probe.status)
        worker = session.probe.status["worker_pid"]
        assert not has_ended(worker)
        assert change("deactivate")
        session.wait(lambda: session.probe.input.get_subscription_count() == 0)
        assert change("cleanup")
        assert has_ended(worker)
    assert change("configure") and change("activate") and change("shutdown")
    assert session.probe.call(GetState, "get_state").current_state.label == "finalized"


def test_an_impossible_transition_does_not_end_the_node(running, scan):
    session = running()
    client = session.probe.node.create_client(ChangeState, "upsample/change_state")
    session.wait(client.service_is_ready)
    configure = Transition(id=Transition.TRANSITION_CONFIGURE)
    client.call_async(ChangeState.Request(transition=configure))
    session.wait(lambda: "[ERROR]" in session.node.log)
    session.until_enhanced(scan(4))


def test_every_setting_is_a_described_parameter(running):
    session = running(max_range=50, crop_box=[0, 0, 0, 1, 1, 1.5], max_rang=3)
    fields = UpsampleConfig.model_fields | NodeConfig.model_fields
    found = session.probe.call(
        DescribeParameters, "describe_parameters", names=list(fields)
    ).descriptors
    assert [entry.description for entry in found] == [f.description for f in fields.values()]
    assert found[list(fields).index("min_confidence")].additional_constraints == ">= 0 and <= 1"
    assert re.findall(r"unknown parameter '(.*)'", session.node.log) == ["max_rang"]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"ratio": 33}, "ratio: input should be less than or equal to 32, not 33"),
        ({"min_range": 9, "max_range": 5}, "min_range must be less than max_range"),
        ({"threads": "many"}, "threads: input should be a valid integer"),
    ],
)
def test_a_bad_parameter_stops_the_start(start, parameters, cause):
    session = start(**parameters)
    assert session.exit_status() == 1
    assert cause in session.node.log and "Traceback" not in session.node.log


def test_the_node_refuses_to_feed_itself(start, scripted_executable):
    session = start(command=lambda _: [*scripted_executable, "--ros-args", "-r", "input:=output"])
    assert session.exit_status() == 1
    assert "input and output are both /output" in session.node.log

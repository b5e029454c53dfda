"""`upsample_node` as shipped: the real model, in the real worker, over real DDS."""

from pathlib import Path

import numpy as np
import pytest

from pc_enhance.cloud import layout
from pc_enhance.cloud.records import as_records, measured, raw_bytes
from pc_enhance.pipelines.on_surfaces import OnSurfaces


def test_a_scan_is_densified_without_torch_in_the_node(start, scan):
    session, points = start(ratio=2, backend="cpu"), scan(1024)
    session.until_enhanced(points)
    output = layout.view(session.exchange(points))
    assert 1.5 * points.size < len(output) <= 2 * points.size
    np.testing.assert_array_equal(raw_bytes(output)[: points.size], raw_bytes(as_records(points)))
    new = output[points.size :]
    np.testing.assert_allclose(np.hypot(new["x"], new["y"]), 10, atol=0.3)

    session.wait(lambda: session.probe.status.get("model") == "lidar")
    for pid, loaded in [
        (session.node.process.pid, False),
        (session.probe.status["worker_pid"], True),
    ]:
        assert ("libtorch" in Path(f"/proc/{pid}/maps").read_text()) == loaded

    few = as_records(points)[:5]
    assert bytes(session.exchange(few).data) == raw_bytes(few).tobytes()
    session.wait(lambda: "passing clouds through: " in session.probe.status["message"])
    reason = session.probe.status["message"].removeprefix("passing clouds through: ")
    assert reason != "None" and reason in session.node.log


def test_a_real_scan_gives_what_the_library_gives(start, data_dir):
    from pc_enhance import Upsampler

    path = min((data_dir / "bench/beams_kitti/input").glob("*.bin"))
    points = np.fromfile(path, np.float32).reshape(-1, 4)
    settings = {"backend": "cpu", "precision": "float32"}
    session = start(**settings)
    session.until_enhanced(points)
    output = np.frombuffer(session.exchange(points).data, np.float32).reshape(-1, 4)
    assert output[: len(points)].tobytes() == points.tobytes()
    # Rounding differs with the number of threads, and can tip a point over the threshold.
    assert len(output) == pytest.approx(len(Upsampler(**settings)(points)), abs=10)


def test_the_messages_of_real_bags_keep_their_points(start, data_dir):
    from rclpy.serialization import deserialize_message
    from sensor_msgs.msg import PointCloud2

    from pc_enhance.io.bags.clouds import CLOUD_TYPE
    from pc_enhance.io.bags.reader import Bag

    wire = [(data_dir / "bags/ros2_cdr/cloudini_pointcloud2.cdr").read_bytes()]
    for path in sorted(data_dir.glob("bags/ros1*/*")):
        with Bag(path) as bag:
            topics = [t.name for t in bag.topics.values() if t.type == CLOUD_TYPE and t.size]
            wire += [bytes(next(bag.messages([topic])).data) for topic in topics]
    session, enhanced = start(budget=900), 0
    session.stream_until(np.ones((5, 3), np.float32), lambda _: True)
    for message in (deserialize_message(data, PointCloud2) for data in wire):
        kept, output = measured(layout.view(message)), session.exchange(message)
        assert bytes(output.data).startswith(raw_bytes(kept).tobytes())
        assert (output.header, output.fields) == (message.header, message.fields)
        enhanced += output.width > len(kept)
    assert len(wire) > enhanced >= 3


def test_build_only_runs_the_engine_command_with_the_nodes_settings(start, tmp_path):
    def dds_segments():
        return {path for path in Path("/dev/shm").glob("fast*") if path.stat().st_size > 64 << 20}

    before = dds_segments()
    session = start(build_only=True, model=str(tmp_path / "absent.safetensors"), ratio=2)
    assert session.exit_status() == 1
    assert dds_segments() <= before
    assert "absent.safetensors" in session.node.log
    assert "The node could not start" not in session.node.log


def test_an_unreadable_weight_file_stops_the_start(start, tmp_path):
    (weights := tmp_path / "cut short.safetensors").write_bytes(b"\xff" * 20)
    session = start(model=str(weights))
    assert session.exit_status() == 1
    assert str(weights) in session.node.log and "Traceback" not in session.node.log


def test_a_depth_frame_gets_the_live_budget_and_its_colours(start, depth_frame):
    session, cloud = start(), depth_frame(120, 160)
    session.until_enhanced(cloud)
    new = layout.view(session.exchange(cloud))[118 * 160 :]
    assert len(new) == OnSurfaces.live_budget
    assert set(new["rgb"].view("<u4")) == {0xFF404040}
    assert "takes surface" in session.node.log

import math
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest

from pc_enhance.cloud import layout

HERE = Path(__file__).parent
#: Generous, for a loaded machine. Nothing waits this long unless it fails.
PATIENCE = 90.0
OUSTER = np.dtype(
    {
        "names": ["x", "y", "z", "intensity", "t", "ring"],
        "formats": ["<f4", "<f4", "<f4", "<f4", "<u4", "<u2"],
        "offsets": [0, 4, 8, 16, 20, 26],
        "itemsize": 48,
    }
)


@pytest.fixture
def scan():
    """Makes a 16-beam scan of a round room, in Ouster's layout, with noise in the padding."""

    def make(columns=256, intensity=50.0, dtype=OUSTER):
        noise = np.random.default_rng(0).integers(0, 256, 16 * columns * dtype.itemsize, np.uint8)
        points = noise.view(dtype).reshape(16, columns)
        azimuth = np.linspace(-np.pi, np.pi, columns, endpoint=False)
        points["x"], points["y"] = 10 * np.cos(azimuth), 10 * np.sin(azimuth)
        points["z"] = 10 * np.tan(np.radians(np.linspace(-15, 15, 16)))[:, None]
        points["intensity"], points["ring"] = intensity, np.arange(16)[:, None]
        return points

    return make


@pytest.fixture
def scripted(monkeypatch):
    """ScriptedPipeline, which this process and its children can now import."""
    monkeypatch.syspath_prepend(HERE)
    monkeypatch.setenv("PYTHONPATH", str(HERE), prepend=os.pathsep)
    return resolve_name("scripted_node:ScriptedPipeline")


@pytest.fixture
def scripted_executable(scripted):
    return [
        sys.executable,
        str(HERE / "scripted_node.py"),
        "pc_enhance.ros.upsample_node:UpsampleNode",
    ]


@pytest.fixture
def running(start, scripted_executable, scan):
    """Starts a node around the scripted pipeline, and waits until clouds come back enhanced."""

    def run(node=None, **options):
        session = start([*scripted_executable[:-1], node or scripted_executable[-1]], **options)
        session.stream_until(scan(4), lambda generated: node or generated.width)
        session.wait(lambda: session.probe.status)
        return session

    return run


@pytest.fixture
def box_message():
    """Makes a message of an installed `kind`, from boxes (x y z l w h yaw) and their classes."""
    from pc_enhance.ros.boxes import AUTOWARE_CLASSES, installed_types

    def make(kind, stamp, boxes, classes=None, frame="lidar"):
        types = {name.split("/")[-1]: found for name, found in installed_types().items()}
        if kind not in types:
            pytest.skip(f"needs the package of {kind}")
        message = types[kind]()
        module = sys.modules[types[kind].__module__.rpartition(".")[0]]
        if kind == "MarkerArray":
            message.markers = [module.Marker(action=module.Marker.DELETEALL)]
        header = message.markers[0].header if kind == "MarkerArray" else message.header
        header.frame_id, header.stamp.sec = frame, stamp
        for number, box in enumerate(np.array(boxes, float).tolist()):
            name = classes[number] if classes else "car"
            if kind == "MarkerArray":
                item = module.Marker(header=header, type=module.Marker.CUBE, id=number, text=name)
                items, pose, size = message.markers, item.pose, item.scale
            elif kind == "Detection3DArray":
                item = module.Detection3D()
                item.results = [module.ObjectHypothesisWithPose() for _ in range(2)]
                item.results[1].hypothesis.class_id, item.results[1].hypothesis.score = name, 0.9
                items, pose, size = message.detections, item.bbox.center, item.bbox.size
            else:
                item = module.DetectedObject()
                label = getattr(module.ObjectClassification, name.upper())
                assert AUTOWARE_CLASSES[label] == name
                item.classification = [module.ObjectClassification(label=label, probability=0.9)]
                items, size = message.objects, item.shape.dimensions
                pose = item.kinematics.pose_with_covariance.pose
            pose.position.x, pose.position.y, pose.position.z, size.x, size.y, size.z, yaw = box
            pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
            items.append(item)
        return message

    return make


class Session:
    """A node's process, and a probe whose publisher has Fast DDS's default settings."""

    def __init__(self, probe, node, environment, output="output"):
        self.probe, self.node, self.environment = probe, node, environment
        self.outputs, self.generated = {}, {}
        self.stamp = 0
        for topic, heard in [(output, self.outputs), (f"{output}/generated", self.generated)]:
            probe.listen(topic, lambda m, heard=heard: heard.update({m.header.stamp.sec: m}))

    def wait(self, condition):
        self.probe.spin(PATIENCE, lambda: condition() or self.node.process.poll() is not None)
        assert condition(), f"{self.probe.status}\n{self.node.log}"

    def reports(self, **values):
        self.wait(lambda: all(self.probe.status.get(k) == str(v) for k, v in values.items()))

    def logs(self, text):
        self.wait(lambda: text in self.node.log)

    def exit_status(self):
        return self.node.process.wait(PATIENCE)

    def send(self, cloud):
        from pc_enhance.ros.messages import to_message

        message = to_message(cloud) if isinstance(cloud, np.ndarray) else cloud
        self.stamp += 1
        message.header.stamp.sec = self.stamp
        self.probe.input.publish(message)
        return self.stamp

    def exchange(self, cloud):
        """Send once, and return the output."""
        stamp = self.send(cloud)
        self.wait(lambda: stamp in self.outputs)
        return self.outputs[stamp]

    def stream_until(self, cloud, accept):
        """Send until both outputs of one frame arrive and `accept` likes the new points."""
        first, deadline = self.stamp, time.monotonic() + PATIENCE

        def accepted():
            both = self.outputs.keys() & self.generated.keys()
            return any(accept(self.generated[stamp]) for stamp in both if stamp > first)

        while not self.probe.spin(0.2, accepted):
            assert self.node.process.poll() is None, self.node.log
            assert time.monotonic() < deadline, f"{self.probe.status}\n{self.node.log}"
            self.send(cloud)
        self.wait(lambda: self.stamp in self.outputs and self.stamp in self.generated)

    def new_points(self, stamp):
        self.wait(lambda: stamp in self.generated)
        return layout.view(self.generated[stamp])

    def publisher(self, message_type, topic, qos=10):
        """One that the node has subscribed to."""
        publisher = self.probe.node.create_publisher(message_type, topic, qos)
        self.wait(publisher.get_subscription_count)
        self.probe.spin(0.3)  # The node may find the publisher a little later.
        return publisher

    def until_enhanced(self, cloud):
        self.stream_until(cloud, lambda generated: generated.width)


@pytest.fixture
def start():
    """Starts a node on loopback: by its `executable`, or by `command(namespace)`."""
    pytest.importorskip("rclpy", reason="needs ROS 2, or the `ros` extra")
    from pc_enhance.ros import dds
    from pc_enhance.ros.harness.node_process import UPSAMPLE_NODE, NodeProcess, node_command
    from pc_enhance.ros.harness.probe import Probe, private_environment

    def run(executable=UPSAMPLE_NODE, command=None, reliable=True, output="output", **parameters):
        environment = private_environment()
        probe = stack.enter_context(Probe(environment, reliable))
        if command:
            line = command(probe.namespace)
        else:
            patient = {"threads": 1, "frame_timeout": 60, "hang_timeout": 60, "startup_wait": 90}
            line = node_command(probe.namespace, patient | parameters, executable)
            environment |= dds.profile_variables(environment)
        node = stack.enter_context(NodeProcess(line, environment))
        return Session(probe, node, environment, output)

    with ExitStack() as stack:
        yield run


@pytest.fixture
def kitti_folder(tmp_path):
    """Two labelled scans of a round room, with 64 beams in KITTI's order."""
    azimuth, slope = np.meshgrid(np.linspace(0.01, 6.27, 400), np.linspace(0.05, -0.45, 64))
    scan = np.stack([10 * np.cos(azimuth), 10 * np.sin(azimuth), 10 * slope, 0 * slope], -1)
    calibration = "P2: 7 0 6 0 0 7 2 0 0 0 1 0\nTr: 0 -1 0 0 0 0 -1 0 1 0 0 0\n"
    label = "Car 0 0 0 0 0 9 9 1.5 1.8 4 3 1.7 10 0\n"
    for number in range(2):
        content = {"velodyne/{}.bin": np.add(scan, [0, 0, 0, number]).astype("f4").tobytes()}
        content |= {"calib/{}.txt": calibration.encode(), "label_2/{}.txt": label.encode()}
        for name, data in content.items():
            path = tmp_path / "kitti" / name.format(f"{number:06}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    return tmp_path / "kitti"

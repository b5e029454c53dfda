import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest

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
    return [sys.executable, str(HERE / "scripted_node.py")]


class Session:
    """A node's process, and a probe whose publisher has Fast DDS's default settings."""

    def __init__(self, probe, node, output="output"):
        self.probe, self.node = probe, node
        self.outputs, self.generated = {}, {}
        self.stamp = 0
        for topic, heard in [(output, self.outputs), (f"{output}/generated", self.generated)]:
            probe.listen(topic, lambda m, heard=heard: heard.update({m.header.stamp.sec: m}))

    def wait(self, condition):
        self.probe.spin(PATIENCE, lambda: condition() or self.node.process.poll() is not None)
        assert condition(), f"{self.probe.status}\n{self.node.log}"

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

    def until_enhanced(self, cloud):
        self.stream_until(cloud, lambda generated: generated.width)

    def call(self, service_type, name, **request):
        client = self.probe.node.create_client(service_type, f"upsample/{name}")
        self.wait(client.service_is_ready)
        self.probe.spin(0.3)  # The server may find the client a little later.
        future = client.call_async(service_type.Request(**request))
        self.wait(future.done)
        return future.result()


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
        return Session(probe, stack.enter_context(NodeProcess(line, environment)), output)

    with ExitStack() as stack:
        yield run

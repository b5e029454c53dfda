"""Times a real node over DDS, from publish to receive."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2

from pc_enhance.allocator import reuse_large_blocks
from pc_enhance.cloud import layout
from pc_enhance.cloud.records import measured
from pc_enhance.errors import ConfigError, PcEnhanceError
from pc_enhance.ros import dds
from pc_enhance.ros.harness.node_process import UPSAMPLE_NODE, NodeProcess, memory_mb, node_command
from pc_enhance.ros.harness.probe import Probe, private_environment
from pc_enhance.ros.messages import to_message

#: How long the last frames may take before they count as lost.
DRAIN_SECONDS = 3.0


@dataclass(frozen=True)
class Measurement:
    sent: int
    #: From publish to receive, for each frame that came back.
    latencies_ms: np.ndarray
    #: The new points of each of those.
    generated: np.ndarray
    #: The node's diagnostics after the last frame.
    status: dict[str, Any]
    #: Frames that came back with no new points.
    passed_through: int
    #: The rate at which frames came back.
    rate_hz: float
    #: From starting the process to the first cloud with new points.
    startup_s: float
    #: The peak resident memory of the node plus that of its worker, in units of 10^6 bytes.
    resident_mb: float
    backend: str
    #: The last cloud that came back with new points, and how many of its points are measured.
    output: np.ndarray
    n_measured: int

    @property
    def lost(self) -> int:
        return self.sent - len(self.latencies_ms)


def measure_node(
    clouds: Sequence[np.ndarray],
    frames: int = 300,
    rate_hz: float = 10.0,
    parameters: Mapping[str, Any] | None = None,
    reliable: bool = True,
    tuned: bool = True,
    startup_limit_s: float = 120.0,
    executable: Sequence[str] = UPSAMPLE_NODE,
    then: Mapping[str, Any] | None = None,
    boxes: Sequence[np.ndarray] | None = None,
) -> Measurement:
    """Start a node, and publish `frames` frames to it, going round `clouds`.

    `reliable` and `tuned` are the publisher's QoS and whether it has the shipped DDS profile; the
    node has the profile as under the launch file. `tuned` holds from a process's first call on.
    `then` are parameters to set once the node has added its first points. `boxes` are (M, 7)
    for each cloud, and are published just before it.
    """
    if not clouds or frames < 1 or not rate_hz > 0:
        raise ConfigError("measuring a node needs a cloud, at least one frame and a positive rate")
    reuse_large_blocks()
    plain = private_environment()
    with_profile = plain | dds.profile_variables(plain)
    with Probe(with_profile if tuned else plain, reliable) as probe:
        stream = _Stream(probe, clouds, 1 / rate_hz, boxes)
        command = node_command(probe.namespace, parameters or {}, executable)
        started = time.monotonic()
        with NodeProcess(command, with_profile) as node:
            while not stream.enhanced:
                _check_progress(node, probe, time.monotonic() - started, startup_limit_s)
                stream.play(1)
            startup_s = stream.arrived[stream.enhanced[0]] - started
            probe.spin(DRAIN_SECONDS, until=lambda: stream.drained and probe.status)
            probe.set_parameters(then or {})

            timed = stream.play(frames)
            probe.spin(DRAIN_SECONDS, until=lambda: stream.drained)
            probe.next_status()
            node.check_running()
            pids = [node.process.pid, probe.status.get("worker_pid")]
            resident_mb = sum(memory_mb(pid, "VmHWM") for pid in pids)

    received = [frame for frame in timed if frame in stream.arrived]
    arrivals = np.array([stream.arrived[frame] for frame in received])
    return Measurement(
        sent=frames,
        latencies_ms=1000 * (arrivals - [stream.published[frame] for frame in received]),
        generated=np.array([stream.generated[frame] for frame in received]),
        status=probe.status,
        passed_through=len(set(received) - set(stream.enhanced)),
        rate_hz=float(1 / np.diff(arrivals).mean()) if len(received) > 1 else 0.0,
        startup_s=startup_s,
        resident_mb=resident_mb,
        backend=probe.status.get("backend", "unknown"),
        output=layout.view(stream.last_enhanced),
        n_measured=stream.n_measured(stream.enhanced[-1]),
    )


class _Stream:
    """Frames out and back. Each one's number is the seconds of its stamp."""

    def __init__(
        self,
        probe: Probe,
        clouds: Sequence[np.ndarray],
        period: float,
        boxes: Sequence[np.ndarray] | None,
    ) -> None:
        self._boxes = boxes
        self._probe, self._period = probe, period
        self._messages = [to_message(cloud) for cloud in clouds]
        self._sizes = [len(measured(cloud)) for cloud in clouds]
        self.published: list[float] = []
        self.arrived: dict[int, float] = {}
        self.generated: dict[int, int] = {}
        self.enhanced: list[int] = []
        self.last_enhanced = PointCloud2()
        probe.listen("output", self._on_output)

    @property
    def drained(self) -> bool:
        return len(self.published) - 1 in self.arrived

    def n_measured(self, frame: int) -> int:
        return self._sizes[frame % len(self._sizes)]

    def play(self, count: int) -> range:
        frames = range(len(self.published), len(self.published) + count)
        due = time.monotonic()
        for frame in frames:
            message = self._messages[frame % len(self._messages)]
            message.header.stamp.sec = frame
            if self._boxes:
                self._probe.publish_boxes(self._boxes[frame % len(self._boxes)], message.header)
            self.published.append(time.monotonic())
            self._probe.input.publish(message)
            # After a stall, do not catch up in a burst that no sensor would send.
            due = max(due + self._period, time.monotonic() + self._period / 2)
            self._probe.spin(due - time.monotonic())
        return frames

    def _on_output(self, message: PointCloud2) -> None:
        frame = message.header.stamp.sec
        self.arrived[frame] = time.monotonic()
        self.generated[frame] = message.width - self.n_measured(frame)
        if self.generated[frame]:
            self.enhanced.append(frame)
            self.last_enhanced = message


def _check_progress(node: NodeProcess, probe: Probe, waited: float, limit: float) -> None:
    node.check_running()
    if waited > limit:
        cause = probe.status.get("message", "it sent no diagnostics")
        raise PcEnhanceError(f"the node added no points within {limit:g} s: {cause}")

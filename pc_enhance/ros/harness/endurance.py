"""Many frames through a real node: some damaged, some odd, and some that make the model fail."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.recfunctions import append_fields
from sensor_msgs.msg import PointCloud2

from pc_enhance.cloud import layout
from pc_enhance.cloud.records import has_return
from pc_enhance.errors import PcEnhanceError
from pc_enhance.ros import dds
from pc_enhance.ros.harness import faulty_node, odd_clouds
from pc_enhance.ros.harness.node_process import NodeProcess, memory_mb, node_command
from pc_enhance.ros.harness.odd_clouds import DRIVERS, Case, in_layout, plain
from pc_enhance.ros.harness.probe import PATIENCE, Probe, private_environment
from pc_enhance.simulation.room import room_scan

ODD_SHARE = 0.1
#: Of the run. A new worker would hide a leak, so the faults come first, and then the warm-up.
FAULTY_PART, WARM_PART = 0.2, 0.4
#: Most scans are small, to save time. One in LARGE_EVERY is a whole VLP-16 sweep.
COLUMNS, LARGE_COLUMNS, LARGE_EVERY = (160, 200, 240), 1800, 100
#: So long that no frame passes through merely because the machine is busy.
PARAMETERS = {"frame_timeout": 2.0, "hang_timeout": 4.0, "startup_wait": PATIENCE}


@dataclass
class Endurance:
    #: "sent", "odd", "unreadable", "faults" and "enhanced".
    counts: Counter[str] = field(default_factory=Counter)
    #: Each frame that was lost or wrong, and anything else that must not happen.
    failures: list[str] = field(default_factory=list)
    #: The private memory of the node and of its worker, in MB, from the end of the warm-up.
    memory: list[tuple[float, float]] = field(default_factory=list)

    @property
    def growth(self) -> np.ndarray:
        """For the node and the worker: the most that it rose, as a share."""
        return np.max(self.memory, 0) / self.memory[0] - 1


def endure(frames: int, faults: Sequence[str], seed: int = 0) -> Endurance:
    rng, environment = np.random.default_rng(seed), private_environment()
    environment |= dds.profile_variables(environment)
    scans = [room_scan(columns=columns) for columns in (*COLUMNS, LARGE_COLUMNS)]
    at = np.linspace(0, FAULTY_PART * frames, len(faults) + 1).astype(int)[1:]
    warm = int(WARM_PART * frames)
    with Probe(environment) as probe:
        executable = [sys.executable, "-m", faulty_node.__name__]
        command = node_command(probe.namespace, PARAMETERS, executable)
        with NodeProcess(command, environment) as node:
            run = _Run(probe, node, plain(scans[0]))
            for frame in range(frames):
                scan = scans[-1 if frame % LARGE_EVERY == 0 else rng.integers(len(COLUMNS))]
                for fault in np.array(faults)[at == frame]:
                    run.inject(str(fault), scan)
                if rng.random() < ODD_SHARE:
                    run.found.counts["odd"] += 1
                    run.exchange(odd_clouds.odd(scan, rng))
                else:
                    run.exchange(plain(in_layout(scan, DRIVERS[rng.choice([*DRIVERS])], rng)))
                if frame == warm:
                    # A heap keeps the size that its largest cloud needed, which is no leak.
                    for dtype in [*DRIVERS.values()] * 2:
                        run.exchange(plain(in_layout(scans[-1], dtype, rng)))
                if frame >= warm:
                    run.note_memory()
            return run.conclude(restarts=sum(fault != "returns_nan" for fault in faults))


class _Run:
    """Each frame waits for the one before, so that none is dropped as an overload."""

    def __init__(self, probe: Probe, node: NodeProcess, healthy: Case) -> None:
        self._probe, self._node, self._healthy = probe, node, healthy
        self._outputs: list[PointCloud2] = []
        self.found = Endurance()
        probe.listen("output", self._outputs.append)
        self._wait(lambda: probe.status.get("input_reliability") == "reliable", "start")
        probe.next_status()  # The node may find the probe's subscription a little later.
        self._recover()

    def exchange(self, case: Case) -> bool:
        """Whether the frame came back with new points."""
        counts, sent = self.found.counts, case.message
        counts["sent"] += 1
        sent.header.stamp.sec = counts["sent"]
        self._probe.input.publish(sent)
        if case.measured is None:
            counts["unreadable"] += 1
            self._probe.spin(0.01)
            return False
        self._wait(lambda: self._outputs, f"publish frame {counts['sent']} ({case.label})")
        output = self._outputs.pop()
        same = ("header", "fields", "point_step", "is_bigendian")
        if (
            self._outputs
            or any(getattr(output, name) != getattr(sent, name) for name in same)
            or not output.data.tobytes().startswith(case.measured)
            or not has_return(layout.view(output)).all()
        ):
            self.found.failures.append(f"frame {counts['sent']} ({case.label}) is wrong")
            self._outputs.clear()
        counts["enhanced"] += (is_enhanced := len(output.data) > len(case.measured))
        return is_enhanced

    def inject(self, fault: str, scan: np.ndarray) -> None:
        self._recover()  # A worker that is loading `surface` would never see the cloud.
        self.found.counts["faults"] += 1
        flagged = append_fields(scan, fault, np.ones(len(scan), np.uint8), usemask=False)
        if self.exchange(plain(flagged, fault)):
            self.found.failures.append(f"the fault '{fault}' was not injected")
        self._recover()
        self._probe.next_status()

    def note_memory(self) -> None:
        # Shared memory is left out: it fills up to its fixed size.
        pids = self._node.process.pid, self._probe.status["worker_pid"]
        self.found.memory.append((memory_mb(pids[0], "RssAnon"), memory_mb(pids[1], "RssAnon")))

    def conclude(self, restarts: int) -> Endurance:
        self._probe.next_status()
        status, counts = self._probe.next_status(), self.found.counts
        for name, right in [
            ("frames_received", counts["sent"]),
            ("frames_unreadable", counts["unreadable"]),
            ("worker_failures", restarts),
        ]:
            if status[name] != str(right):
                self.found.failures.append(f"the node counts {status[name]} {name}, not {right}")
        if code := self._node.stop():
            self.found.failures.append(f"the node exited with status {code}")
        return self.found

    def _recover(self) -> None:
        """At 10 Hz, until there are new points again."""
        for _ in range(int(10 * PATIENCE)):
            if self.exchange(self._healthy):
                return
            self._probe.spin(0.1)
        raise PcEnhanceError(f"the node did not recover: {self._probe.status['message']}")

    def _wait(self, condition: Callable[[], object], deed: str) -> None:
        self._probe.spin(PATIENCE, lambda: condition() or self._node.process.poll() is not None)
        self._node.check_running()
        if not condition():
            raise PcEnhanceError(f"the node did not {deed}: {self._probe.status.get('message')}")

"""The worker and its supervisor, with real processes. No ROS is needed."""

import logging
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from pc_enhance.cloud.records import as_records, raw_bytes
from pc_enhance.config import NodeConfig
from pc_enhance.ros.worker.protocol import Start
from pc_enhance.ros.worker.shared_buffer import SharedBuffer
from pc_enhance.ros.worker.supervisor import State, Supervisor


def settle(supervisor, condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, supervisor.failure
        time.sleep(0.02)
        supervisor.poll()


def until_ready(supervisor):
    settle(supervisor, lambda: supervisor.state is State.READY)
    return supervisor


@pytest.fixture
def logs():
    return []


@pytest.fixture
def supervise(scripted, logs):
    made = []

    def make(model="auto", frame_timeout=60, hang_timeout=60):
        start = Start("scripted_node:ScriptedPipeline", {"model": str(model)})
        config = NodeConfig(frame_timeout=frame_timeout, hang_timeout=hang_timeout)
        made.append(Supervisor(start, config, lambda *entry: logs.append(entry)))
        return made[-1]

    yield make
    for supervisor in made:
        supervisor.close()


def assert_measured_first(outcome, points, copies):
    assert (outcome.n_measured, len(outcome.points)) == (points.size, copies * points.size)
    np.testing.assert_array_equal(
        raw_bytes(outcome.points)[: points.size], raw_bytes(as_records(points))
    )


def test_clouds_of_any_size_cross_byte_for_byte(supervise, scan):
    supervisor = until_ready(supervise())
    for columns in (0, 4, 8192, 16):
        assert_measured_first(supervisor.run(scan(columns)), scan(columns), copies=2)


def test_the_workers_log_is_forwarded(supervise, logs):
    until_ready(supervise())
    assert (logging.WARNING, "falling back, loudly") in logs


@pytest.mark.parametrize(("fault", "cause"), [("RAISE", "fell off the bus"), ("ABORT", "signal 9")])
def test_a_fault_passes_the_cloud_through_and_restarts(supervise, scripted, scan, fault, cause):
    supervisor = until_ready(supervise())
    first, points = supervisor.pid, scan(intensity=getattr(scripted, fault))
    outcome = supervisor.run(points)
    assert_measured_first(outcome, points, copies=1)
    assert outcome.model is None and cause in outcome.reason
    assert until_ready(supervisor).pid != first
    assert not Path(f"/proc/{first}").exists()
    assert supervisor.run(scan()).model == "scripted"


def test_an_unexpected_exception_is_logged_with_its_traceback(supervise, logs):
    nameless = np.ones(3, [(axis, "f4") for axis in "xyz"])
    assert "ValueError" in until_ready(supervise()).run(nameless).reason
    assert any("Traceback" in text for _, text in logs)


def test_clouds_pass_a_hung_worker_until_it_is_replaced(supervise, scripted, scan):
    supervisor = until_ready(supervise(frame_timeout=0.05, hang_timeout=2))
    first = supervisor.pid
    assert "frame_timeout" in supervisor.run(scan(intensity=scripted.HANG)).reason
    assert_measured_first(supervisor.run(scan()), scan(), copies=1)
    settle(supervisor, lambda: supervisor.failure)
    assert "hung" in supervisor.failure
    assert until_ready(supervisor).pid != first


def test_a_late_answer_is_dropped_and_the_worker_kept(supervise, scan):
    supervisor = until_ready(supervise(frame_timeout=1))
    os.kill(first := supervisor.pid, signal.SIGSTOP)
    assert supervisor.run(scan(8)).model is None
    os.kill(first, signal.SIGCONT)
    assert_measured_first(until_ready(supervisor).run(scan(4)), scan(4), copies=2)
    assert supervisor.pid == first


def test_a_refused_cloud_does_not_cost_a_restart(supervise, scripted, scan):
    supervisor = until_ready(supervise())
    assert supervisor.run(scan(intensity=scripted.REFUSE)).reason == "too many points"
    assert supervisor.run(scan()).model == "scripted"


def test_a_long_start_is_not_taken_for_a_hang(supervise, scan, tmp_path):
    (script := tmp_path / "script").write_text("wait")
    supervisor = supervise(script, frame_timeout=0.1, hang_timeout=0.1)
    first = supervisor.pid
    time.sleep(0.3)
    outcome = supervisor.run(scan())
    assert_measured_first(outcome, scan(), copies=1)
    assert "starting" in outcome.reason
    script.unlink()
    assert until_ready(supervisor).pid == first


def test_failed_starts_are_retried_and_leak_nothing(supervise, tmp_path):
    (script := tmp_path / "script").write_text("broken")
    open_files = set(Path("/proc/self/fd").iterdir())
    supervisor = supervise(script)
    settle(supervisor, lambda: supervisor.failures == 2)
    assert supervisor.failure == "the weights are broken"
    assert set(Path("/proc/self/fd").iterdir()) <= open_files
    script.unlink()
    assert until_ready(supervisor).failure is None


def test_shared_memory_works_without_memfd(monkeypatch, scan):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    writer = SharedBuffer()
    reader = SharedBuffer(os.dup(writer.descriptor))
    writer.write(points := scan())
    np.testing.assert_array_equal(reader.read(points.dtype, points.shape), points)
    writer.close()
    reader.close()


def test_loading_a_second_model_is_no_hang(supervise, scripted, scan):
    supervisor = until_ready(supervise(frame_timeout=0.5, hang_timeout=0.5))
    pid, outcome = supervisor.pid, supervisor.run(scan(intensity=scripted.LOAD))
    assert (outcome.model, outcome.reason) == (None, "the model is starting")
    assert until_ready(supervisor).run(scan()).model == "scripted"
    assert (supervisor.pid, supervisor.failures) == (pid, 0)

"""The worker and its supervisor, with real processes. No ROS is needed."""

import logging
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from pc_enhance.cloud.boxes import MAX_BOXES
from pc_enhance.cloud.records import as_records, measured, raw_bytes, take
from pc_enhance.config import NodeConfig
from pc_enhance.ros.dispatcher import Dispatcher
from pc_enhance.ros.job import Cause, Job
from pc_enhance.ros.worker.protocol import Start
from pc_enhance.ros.worker.shared_buffer import SharedBuffer
from pc_enhance.ros.worker.supervisor import State, Supervisor


class Driven(Supervisor):
    """With a dispatcher, and the loop that a node would give the two."""

    def __init__(self, *arguments):
        super().__init__(*arguments, wake=lambda: None)
        self.finished, self.dropped = [], []
        self.dispatcher = Dispatcher(self, self._keep, self.dropped.append)

    def _keep(self, job):
        records = measured(job.points)
        job.points = take(records, np.arange(len(records)))
        self.finished.append(job)

    def offer(self, points, **arguments):
        self.dispatcher.offer(job := Job(object(), points, time.monotonic(), arguments))
        return job

    def run(self, points, **arguments):
        job = self.offer(points, **arguments)
        settle(self, lambda: self.finished and self.finished[-1] is job)
        return job


def settle(supervisor, condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, supervisor.failure
        time.sleep(0.002)
        supervisor.dispatcher.advance()


def until_ready(supervisor):
    settle(supervisor, lambda: supervisor.state is State.READY)
    return supervisor


@pytest.fixture
def logs():
    return []


@pytest.fixture
def supervise(scripted, logs):
    made = []

    def make(model="auto", **settings):
        start = Start("scripted_node:ScriptedPipeline", {"model": str(model)})
        config = NodeConfig(**{"frame_timeout": 60, "hang_timeout": 60} | settings)
        made.append(Driven(start, config, lambda *entry: logs.append(entry)))
        return made[-1]

    yield make
    for supervisor in made:
        supervisor.close()


def assert_measured_first(job, points, copies):
    assert len(job.points) == copies * points.size
    np.testing.assert_array_equal(
        raw_bytes(job.points)[: points.size], raw_bytes(as_records(points))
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
    assert outcome.setback.cause is Cause.MODEL_DOWN and cause in outcome.setback.reason
    assert until_ready(supervisor).pid != first
    assert not Path(f"/proc/{first}").exists()
    assert supervisor.run(scan()).done.model == "scripted"


def test_an_unexpected_exception_is_logged_with_its_traceback(supervise, logs):
    nameless = np.ones(3, [(axis, "f4") for axis in "xyz"])
    assert "ValueError" in until_ready(supervise()).run(nameless).setback.reason
    assert any("Traceback" in text for _, text in logs)


def test_clouds_pass_a_hung_worker_until_it_is_replaced(supervise, scripted, scan):
    supervisor = until_ready(supervise(frame_timeout=0.05, hang_timeout=2))
    first = supervisor.pid
    assert "frame_timeout" in supervisor.run(scan(intensity=scripted.HANG)).setback.reason
    assert_measured_first(supervisor.run(scan()), scan(), copies=1)
    settle(supervisor, lambda: supervisor.failure)
    assert "hung" in supervisor.failure
    assert until_ready(supervisor).pid != first


def test_a_late_answer_is_dropped_and_the_worker_kept(supervise, scan):
    supervisor = until_ready(supervise(frame_timeout=1))
    os.kill(first := supervisor.pid, signal.SIGSTOP)
    assert supervisor.run(scan(8)).done is None
    os.kill(first, signal.SIGCONT)
    assert_measured_first(until_ready(supervisor).run(scan(4)), scan(4), copies=2)
    assert supervisor.pid == first


def test_a_refused_cloud_does_not_cost_a_restart(supervise, scripted, scan):
    supervisor = until_ready(supervise())
    assert supervisor.run(scan(intensity=scripted.REFUSE)).setback.reason == "too many points"
    assert supervisor.run(scan()).done.model == "scripted"


def test_a_long_start_is_not_taken_for_a_hang(supervise, scan, tmp_path):
    (script := tmp_path / "script").write_text("wait")
    supervisor = supervise(script, frame_timeout=0.1, hang_timeout=0.1)
    first = supervisor.pid
    time.sleep(0.3)
    outcome = supervisor.run(scan())
    assert_measured_first(outcome, scan(), copies=1)
    assert "starting" in outcome.setback.reason
    script.unlink()
    assert until_ready(supervisor).pid == first


def test_failed_starts_are_retried_and_leak_nothing(supervise, tmp_path):
    (script := tmp_path / "script").write_text("broken")
    open_files = set(Path("/proc/self/fd").iterdir())
    supervisor = supervise(script)
    settle(supervisor, lambda: supervisor.failures == 2)
    assert supervisor.failure == "the weights are broken"
    settle(supervisor, lambda: set(Path("/proc/self/fd").iterdir()) <= open_files)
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
    assert outcome.setback == (Cause.MODEL_DOWN, "the model is starting")
    assert until_ready(supervisor).run(scan()).done.model == "scripted"
    assert (supervisor.pid, supervisor.failures) == (pid, 0)


@pytest.mark.parametrize("fault", ["NAN", "REPORT_NAN"])
def test_nan_never_goes_out_and_restarts_the_worker_if_it_lasts(supervise, scripted, scan, fault):
    supervisor, points = until_ready(supervise()), scan(4, getattr(scripted, fault))
    for failures in (0, 0, 1):
        assert_measured_first(job := supervisor.run(points), points, copies=1)
        assert "NaN" in job.setback.reason and supervisor.failures == failures
    assert until_ready(supervisor).run(scan()).done


def test_a_hang_costs_no_measured_frame(supervise, scripted, scan):
    supervisor = until_ready(supervise())
    jobs = [supervisor.run(scan(4)) for _ in range(3)]
    period = max(0.02, 2 * (time.monotonic() - jobs[0].arrived))
    for intensity in (scripted.HANG, 50, 50, 50):
        jobs.append(supervisor.offer(scan(4, intensity)))
        time.sleep(period)
    assert list(map(id, supervisor.finished)) == list(map(id, jobs))
    assert {job.setback.cause for job in jobs[3:]} == {Cause.LATE}


def test_under_overload_only_the_newest_waits(supervise, scripted, scan):
    supervisor, slow = until_ready(supervise()), scan(4, scripted.SLOW)
    supervisor.run(slow), supervisor.run(slow)
    jobs = [supervisor.offer(slow) for _ in range(5)]
    settle(supervisor, lambda: jobs[-1].done)
    assert list(map(id, supervisor.dropped)) == list(map(id, jobs[1:-1]))
    assert jobs[0].done


def test_the_pipeline_is_told_what_is_left_of_the_deadline(supervise, scripted, scan):
    supervisor = until_ready(supervise(deadline_ms=5000))
    supervisor.offer(scan(4, scripted.SLOW))
    given = float(supervisor.run(scan(4)).done.reason.split()[1])
    assert 0 < given < 5000 - 1000 * scripted.SLOW_SECONDS

    supervisor.config = NodeConfig(deadline_ms=50)
    assert "deadline_ms (50)" in supervisor.run(scan(4, scripted.SLOW)).setback.reason
    supervisor.config = NodeConfig(deadline_ms=0.1)
    assert "no time" in until_ready(supervisor).run(scan(4)).setback.reason


def test_many_boxes_for_a_stopped_worker_block_nothing(supervise, scan):
    supervisor = until_ready(supervise(frame_timeout=0.1))
    os.kill(supervisor.pid, signal.SIGSTOP)
    job = supervisor.run(scan(4), boxes=np.ones((MAX_BOXES, 7)))
    assert job.setback.cause is Cause.LATE


@pytest.mark.parametrize(
    ("order", "fallback"),
    [("slower", "scripted is no longer available"), ("no engine", "the engine is bad")],
)
def test_a_slower_back_end_is_a_fallback(supervise, scripted, scan, tmp_path, order, fallback):
    supervisor = until_ready(supervise(script := tmp_path / "script"))
    assert supervisor.fallback is None
    script.write_text(order)
    supervisor.run(scan(4, scripted.RAISE))
    assert until_ready(supervisor).fallback == fallback

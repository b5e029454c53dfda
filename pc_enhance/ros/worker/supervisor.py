"""Keeps a worker running, and answers for it when it cannot."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from pc_enhance.cloud.records import measured
from pc_enhance.config import NodeConfig
from pc_enhance.ros.worker.process import WorkerProcess
from pc_enhance.ros.worker.protocol import Done, Failed, Frame, Loading, Log, Ready, Refused, Start

FIRST_RESTART_DELAY, LONGEST_RESTART_DELAY = 0.25, 30.0


class State(Enum):
    STARTING = "starting"
    READY = "ready"
    BUSY = "busy"
    DOWN = "down"


@dataclass(frozen=True)
class Outcome:
    #: The valid measured points, then the generated ones. Valid until the next frame.
    points: np.ndarray
    n_measured: int
    #: The model that ran, or else the reason why none did.
    model: str | None
    reason: str | None


class Supervisor:
    """Single-threaded: its owner calls `poll` regularly, and `run` for each frame."""

    def __init__(self, start: Start, config: NodeConfig, log: Callable[[int, str], None]) -> None:
        self.state = State.DOWN
        self.backend: str | None = None
        #: Why the last worker ended, until another is ready.
        self.failure: str | None = None
        self.failures = 0
        self._start, self._config, self._log = start, config, log
        self._worker: WorkerProcess | None = None
        self._restart_delay = FIRST_RESTART_DELAY
        #: When a busy worker counts as hung, or a dead one is replaced.
        self._due = 0.0
        self._spawn()

    @property
    def pid(self) -> int | None:
        return self._worker.pid if self._worker else None

    def run(self, points: np.ndarray, **arguments: Any) -> Outcome:
        """The pipeline's result within `frame_timeout`, or else the measured points alone."""
        self.poll()
        worker = self._worker
        if worker is None or self.state is not State.READY:
            return passed_through(points, self._excuse())
        worker.inputs.write(points)
        worker.send(Frame(points.dtype, points.shape, arguments))
        self.state, self._due = State.BUSY, time.monotonic() + self._config.hang_timeout
        reply = self._listen(self._config.frame_timeout)
        if isinstance(reply, Done):
            result = worker.outputs.read(points.dtype, (reply.n_points,))
            return Outcome(result, reply.n_measured, reply.model, reply.reason)
        cause = reply.cause if isinstance(reply, Refused) else self._excuse()
        return passed_through(points, cause)

    def poll(self, timeout: float = 0.0) -> None:
        """Forward the worker's logs, drop a late answer, and replace a dead or hung worker."""
        self._listen(timeout)
        if time.monotonic() < self._due:
            return
        # Starting has no limit, because building an engine takes minutes.
        if self.state is State.BUSY:
            self._fail(f"the worker hung: no answer in {self._config.hang_timeout:g} s")
        elif self.state is State.DOWN:
            self._spawn()

    def close(self) -> None:
        if self._worker:
            self._worker.kill()
        self._worker, self.state, self._due = None, State.DOWN, float("inf")

    def _spawn(self) -> None:
        try:
            self._worker = WorkerProcess(self._start, self._config.threads)
            self.state = State.STARTING
        except OSError as error:
            self._fail(f"the worker cannot be started: {error}")

    def _listen(self, timeout: float) -> object | None:
        """Act on the worker's messages, and return the first that is not a log."""
        deadline = time.monotonic() + timeout
        while self._worker:
            message = self._worker.receive(max(deadline - time.monotonic(), 0.0))
            match message:
                case Log(level, text):
                    self._log(level, text)
                    continue
                case Ready(backend):
                    self.state, self.backend, self.failure = State.READY, backend, None
                    self._log(logging.INFO, f"The model is ready, on the {backend} back end")
                case Loading():
                    self.state = State.STARTING
                case Done() | Refused():
                    self.state, self._restart_delay = State.READY, FIRST_RESTART_DELAY
                case Failed(cause):
                    self._fail(cause)
            return message
        return None

    def _fail(self, cause: str) -> None:
        self.close()
        self.failure = cause
        self.failures += 1
        self._due = time.monotonic() + self._restart_delay
        self._restart_delay = min(2 * self._restart_delay, LONGEST_RESTART_DELAY)
        self._log(logging.ERROR, f"The model cannot run: {cause}")

    def _excuse(self) -> str:
        if self.state is State.BUSY:
            return f"the model took longer than frame_timeout ({self._config.frame_timeout:g} s)"
        return self.failure or "the model is starting"


def passed_through(points: np.ndarray, reason: str) -> Outcome:
    records = measured(points)
    return Outcome(records, len(records), None, reason)

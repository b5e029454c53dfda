"""Keeps a worker running."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np

from pc_enhance.config import NodeConfig
from pc_enhance.ros.worker.process import WorkerProcess
from pc_enhance.ros.worker.protocol import Done, Failed, Frame, Loading, Log, Ready, Refused, Start

FIRST_RESTART_DELAY, LONGEST_RESTART_DELAY = 0.25, 30.0
Answer = Done | Refused | Failed


class State(Enum):
    STARTING = "starting"
    READY = "ready"
    BUSY = "busy"
    DOWN = "down"


class Supervisor:
    """Single-threaded: its owner calls `poll` regularly, and after each `wake`."""

    def __init__(
        self,
        start: Start,
        config: NodeConfig,
        log: Callable[[int, str], None],
        wake: Callable[[], None],
    ) -> None:
        self.state = State.DOWN
        self.config = config
        self.backend: str | None = None
        #: Why the back end is not the best one that is installed, or the one that it began with.
        self.fallback: str | None = None
        #: Why the last worker ended, until another is ready.
        self.failure: str | None = None
        self.failures = 0
        self._start, self._log, self._wake = start, log, wake
        self._worker: WorkerProcess | None = None
        self._first_backend: str | None = None
        self._has_frame = False
        self._restart_delay = FIRST_RESTART_DELAY
        #: When a busy worker counts as hung, or a dead one is replaced.
        self._due = 0.0
        self._spawn()

    @property
    def pid(self) -> int | None:
        return self._worker.pid if self._worker else None

    def use(self, settings: dict[str, Any]) -> None:
        """The pipeline's settings from the next frame on."""
        self._start = replace(self._start, settings=settings)

    def submit(self, points: np.ndarray, arguments: dict[str, Any], due: float | None) -> None:
        """Hand a cloud to a READY worker. `poll` returns the answer."""
        assert self._worker and self.state is State.READY
        self._worker.inputs.write(points)
        self._worker.send(Frame(points.dtype, points.shape, arguments, due, self._start.settings))
        self._has_frame = True
        self._set_busy()

    def points(self, done: Done, dtype: np.dtype) -> np.ndarray:
        """A view, valid until the next `submit`."""
        assert self._worker
        return self._worker.outputs.read(dtype, (done.n_points,))

    def poll(self, timeout: float = 0.0) -> Answer | None:
        """Forward the worker's logs, and replace a dead or hung worker. Returns any answer."""
        while self._worker and (message := self._worker.receive(timeout)):
            if answer := self._act_on(message):
                return answer
            timeout = 0.0
        if time.monotonic() >= self._due:
            # Starting has no limit, because building an engine takes minutes.
            if self.state is State.BUSY:
                return self._fail(f"the worker hung: no answer in {self.config.hang_timeout:g} s")
            if self.state is State.DOWN:
                self._spawn()
        return None

    def close(self, wait: bool = True) -> None:
        if self._worker:
            self._worker.kill(wait)
        self._worker, self._has_frame, self.state, self._due = None, False, State.DOWN, math.inf

    def _spawn(self) -> None:
        try:
            self._worker = WorkerProcess(self._start, self.config.threads, self._wake)
            self.state = State.STARTING
        except OSError as error:
            self._fail(f"the worker cannot be started: {error}")

    def _set_busy(self) -> None:
        self.state, self._due = State.BUSY, time.monotonic() + self.config.hang_timeout

    def _act_on(self, message: object) -> Answer | None:
        match message:
            case Log(level, text):
                self._log(level, text)
            case Ready(backend, fallback):
                self._first_backend = first = self._first_backend or backend
                lost = f"{first} is no longer available" if backend != first else None
                self.backend, self.fallback, self.failure = backend, fallback or lost, None
                self.state = State.READY
                if self._has_frame:
                    self._set_busy()
                self._log(logging.INFO, f"The model is ready, on the {backend} back end")
            case Loading():
                self.state = State.STARTING
            case Done() | Refused():
                self.state, self._has_frame = State.READY, False
                if isinstance(message, Done):
                    self._restart_delay = FIRST_RESTART_DELAY
                return message
            case Failed(cause):
                return self._fail(cause)
        return None

    def _fail(self, cause: str) -> Failed:
        self.close(wait=False)  # A cloud may be due.
        self.failure = cause
        self.failures += 1
        self._due = time.monotonic() + self._restart_delay
        self._restart_delay = min(2 * self._restart_delay, LONGEST_RESTART_DELAY)
        self._log(logging.ERROR, f"The model cannot run: {cause}")
        return Failed(cause)

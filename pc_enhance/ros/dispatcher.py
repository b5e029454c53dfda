"""Which cloud the worker gets, and how long each waits for it."""

import math
import time
from collections import deque
from collections.abc import Callable

from pc_enhance.ros.job import Cause, Job, Setback
from pc_enhance.ros.worker.protocol import Done, Refused
from pc_enhance.ros.worker.supervisor import Answer, State, Supervisor

#: Of a deadline, in seconds: for waking the node on busy cores and for delivery both ways, and
#: for the worker's answer.
NODE_MARGIN, WORKER_MARGIN = 0.0025, 0.0003
#: A frame that takes this many times the usual is a stall, not an overload.
STALL_FACTOR = 2.0


class Usual:
    """Near the worst of some recent durations, but proof against spikes.

    It is the second longest, up to `most` times the median.
    """

    def __init__(self, most: float | None = None) -> None:
        self._most = most
        self._recent: deque[float] = deque([0.0], maxlen=16)
        self.seconds = 0.0

    def add(self, seconds: float) -> None:
        self._recent.append(seconds)
        ordered = sorted(self._recent)
        median = ordered[(len(ordered) - 1) // 2]
        self.seconds = min(ordered[-2], self._most * median) if self._most else ordered[-2]


class Dispatcher:
    """Calls `finish` or `drop` once for each job, and `finish` in the order of the offers.

    One job is with the worker and one waits. Nothing here blocks.
    """

    def __init__(
        self, supervisor: Supervisor, finish: Callable[[Job], None], drop: Callable[[Job], None]
    ) -> None:
        self._supervisor, self._finish, self._drop = supervisor, finish, drop
        self._running: Job | None = None
        self._waiting: Job | None = None
        #: When the worker got the frame that it has. None for one that also loads a model.
        self._submitted: float | None = None
        self._timeout_at = math.inf
        self._working, self._publishing = Usual(), Usual(most=1.3)

    def offer(self, job: Job) -> None:
        self.advance()
        if self._waiting and self._is_stalled():
            # Measured points are dropped only when there are more than the node can ever take.
            self._give_up("the model stalled")
        if self._waiting:
            self._drop(self._waiting)
        self._waiting = job
        self._start_next()

    def advance(self) -> float:
        """Do what is due, and return when to call again at the latest."""
        if answer := self._supervisor.poll():
            self._on_answer(answer)
        if self._supervisor.state is State.STARTING:
            self._submitted = None
        config = self._supervisor.config
        if self._running and time.monotonic() >= self._deadline(self._running):
            self._give_up(f"the model took longer than deadline_ms ({config.deadline_ms:g})")
        elif self._running and time.monotonic() >= self._timeout_at:
            self._give_up(f"the model took longer than frame_timeout ({config.frame_timeout:g} s)")
        return min(self._deadline(self._running), self._timeout_at) if self._running else math.inf

    def withdraw(self) -> list[Job]:
        """Hand back whatever is here, oldest first."""
        jobs = [job for job in (self._running, self._waiting) if job]
        self._running = self._waiting = None
        return jobs

    def _deadline(self, job: Job) -> float:
        """The last moment to begin publishing."""
        allowed = self._supervisor.config.deadline_ms / 1000 or math.inf
        return job.arrived + allowed - self._publishing.seconds - NODE_MARGIN

    def _is_stalled(self) -> bool:
        if self._submitted is None:
            return True
        return time.monotonic() - self._submitted > STALL_FACTOR * self._working.seconds

    def _start_next(self) -> None:
        if self._running or not self._waiting:
            return
        job, self._waiting = self._waiting, None
        supervisor, now, due = self._supervisor, time.monotonic(), self._deadline(job)
        if job.setback:
            self._publish(job)
        elif supervisor.state is State.BUSY:
            self._pass(job, Cause.LATE, "the model is still busy with an earlier cloud")
        elif supervisor.state is not State.READY:
            self._pass(job, Cause.MODEL_DOWN, supervisor.failure or "the model is starting")
        elif now >= due - WORKER_MARGIN:
            self._pass(job, Cause.LATE, "deadline_ms leaves no time for the model")
        else:
            supervisor.submit(
                job.points, job.arguments, due - WORKER_MARGIN if due < math.inf else None
            )
            self._running, self._submitted = job, now
            self._timeout_at = now + supervisor.config.frame_timeout

    def _on_answer(self, answer: Answer) -> None:
        # A late answer counts too, or a model that is always slow would always seem stalled.
        if isinstance(answer, Done) and self._submitted is not None:
            self._working.add(time.monotonic() - self._submitted)
        job, self._running = self._running, None
        if job and isinstance(answer, Done):
            job.points, job.done = self._supervisor.points(answer, job.points.dtype), answer
            if not answer.model:
                job.setback = Setback(Cause.DECLINED, str(answer.reason))
            job.shortfall = job.shortfall or answer.reason
            self._publish(job)
        elif job and not isinstance(answer, Done):
            cause = Cause.DECLINED if isinstance(answer, Refused) else Cause.MODEL_DOWN
            self._pass(job, cause, answer.cause)
        self._start_next()

    def _give_up(self, reason: str) -> None:
        assert self._running
        job, self._running = self._running, None
        if self._supervisor.state is State.STARTING:
            self._pass(job, Cause.MODEL_DOWN, "the model is starting")
        else:
            self._pass(job, Cause.LATE, reason)
        self._start_next()

    def _pass(self, job: Job, cause: Cause, reason: str) -> None:
        job.setback = job.setback or Setback(cause, reason)
        self._publish(job)

    def _publish(self, job: Job) -> None:
        started = time.monotonic()
        self._finish(job)
        self._publishing.add(time.monotonic() - started)

"""What a node has done, as a diagnostic status."""

import time
from collections import Counter, deque

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.qos import ReliabilityPolicy

from pc_enhance.ros.job import Cause, Job
from pc_enhance.ros.log import NodeLog
from pc_enhance.ros.subscription import MatchingSubscription
from pc_enhance.ros.worker.supervisor import Supervisor

COUNTS = (
    "frames_received",
    "frames_enhanced",
    "frames_passed_through",
    *(f"passed_{cause.value}" for cause in Cause),
    "frames_unreadable",
    "frames_dropped_overload",
    "frames_without_subscribers",
    "deadlines_missed",
    "boxes_skipped",
    "time_jumps",
)
#: The frames that percentiles cover, and the statuses that rates do.
WINDOW, RATE_WINDOW = 100, 5
#: A publisher that stays silent for this many statuses is also reported in the log.
SILENT_REPORTS = 3
BEST_EFFORT_REMEDY = (
    "DDS drops big best-effort clouds unless the publisher is tuned, so start the driver with "
    "pc_enhance's config/fastdds.xml or make it reliable (see docs/dds.md)"
)


class Health:
    def __init__(self, log: NodeLog) -> None:
        self.counts = Counter(dict.fromkeys(COUNTS, 0))
        self.log = log
        self._last_frame: dict[str, object] = {}
        self._times = {name: deque[float](maxlen=WINDOW) for name in ("latency", "model")}
        self.restart()

    def restart(self) -> None:
        """Time spent inactive is no silence, and lowers no rate."""
        #: The time and the counts at each of the last statuses.
        self._marks = deque([(time.monotonic(), self.counts.copy())], maxlen=RATE_WINDOW)
        #: The latest since the last status.
        self._problem: str | None = None
        self._troubled_since: float | None = None
        self._was_silent, self._silent_reports = False, 0

    def problem(self, subject: str, text: str, count: str | None = None) -> None:
        self._problem = text
        self.log.warn(subject, text[0].upper() + text[1:])
        if count:
            self.counts[count] += 1

    def published(self, job: Job, n_measured: int, n_new: int, deadline_ms: float) -> None:
        milliseconds = 1000 * (time.monotonic() - job.arrived)
        self._times["latency"].append(milliseconds)
        if 0 < deadline_ms < milliseconds:
            text = f"a cloud took {milliseconds:.1f} ms, and deadline_ms is {deadline_ms:g}"
            self.problem("deadline", text, "deadlines_missed")
        if job.setback:
            count = f"passed_{job.setback.cause.value}"
            self.problem(count, f"passing clouds through: {job.setback.reason}", count)
        elif job.shortfall:
            self.problem("shortfall", f"enhancing clouds in part: {job.shortfall}")
        self.counts["frames_passed_through" if job.setback else "frames_enhanced"] += 1
        self._last_frame = {
            "model": (job.done and job.done.model) or "none",
            "points_in": job.message.width * job.message.height,
            "points_measured": n_measured,
            "points_generated": n_new,
            "points_out": n_measured + n_new,
            "processing_ms": f"{milliseconds:.1f}",
        }
        if job.done:
            self._times["model"].append(job.done.milliseconds)
            skipped = job.done.skipped
            reasons = Counter(filter(None, skipped))
            self._last_frame["objects_completed"] = len(skipped) - reasons.total()
            self._last_frame["objects_declined"] = "; ".join(f"{n} {r}" for r, n in reasons.items())

    def status(self, supervisor: Supervisor, source: MatchingSubscription) -> DiagnosticStatus:
        now, (then, before) = time.monotonic(), self._marks[-1]
        change = self.counts - before
        is_silent = not change["frames_received"]
        if is_silent != self._was_silent:
            self._troubled_since, self._was_silent = None, is_silent
        self._silent_reports = self._silent_reports + 1 if is_silent and source.publishers else 0
        if self._silent_reports == SILENT_REPORTS:
            self.log.warn("silent", _silence(source), every=0)

        trouble, self._problem = self._problem or (_silence(source) if is_silent else None), None
        if supervisor.fallback and not trouble:
            trouble = f"running on {supervisor.backend}: {supervisor.fallback}"
        self._troubled_since = (self._troubled_since or then) if trouble else None
        if supervisor.failure:
            level, text = DiagnosticStatus.ERROR, f"the model cannot run: {supervisor.failure}"
        elif trouble and self._troubled_since:
            lasts = now - self._troubled_since > supervisor.config.error_after
            level, text = DiagnosticStatus.ERROR if lasts else DiagnosticStatus.WARN, trouble
        else:
            is_idle = change["frames_without_subscribers"] == change["frames_received"]
            level, text = DiagnosticStatus.OK, "idle: no subscribers" if is_idle else "running"
        values = {
            **self._rates(now),
            **self._percentiles(),
            **self.counts,
            **self._last_frame,
            "backend": supervisor.backend or "none",
            "input_reliability": source.reliability.name.lower(),
            "worker": supervisor.state.value,
            "worker_pid": supervisor.pid or "none",
            "worker_failures": supervisor.failures,
        }
        self._marks.append((now, self.counts.copy()))
        return DiagnosticStatus(
            level=level,
            message=text,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def _rates(self, now: float) -> dict[str, str]:
        then, before = self._marks[0]
        change = self.counts - before
        frames_out = change["frames_enhanced"] + change["frames_passed_through"]
        frames = {"input_hz": change["frames_received"], "output_hz": frames_out}
        return {name: f"{count / (now - then):.1f}" for name, count in frames.items()}

    def _percentiles(self) -> dict[str, str]:
        return {
            f"{name}_p{rank}_ms": f"{np.percentile(times, rank):.1f}"
            for name, times in self._times.items()
            for rank in (50, 95, 99)
            if times
        }


def _silence(source: MatchingSubscription) -> str:
    text = f"no clouds on {source.name}, which has {source.publishers} publisher(s)"
    if source.mismatch:
        return f"{text}: {source.mismatch}"
    if source.publishers and source.reliability == ReliabilityPolicy.BEST_EFFORT:
        return f"{text}: {BEST_EFFORT_REMEDY}"
    return text

"""What a node has done, as a diagnostic status."""

from collections import Counter

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.qos import ReliabilityPolicy

from pc_enhance.ros.subscription import MatchingSubscription
from pc_enhance.ros.worker.supervisor import Outcome, Supervisor

COUNTS = ("frames_enhanced", "frames_passed_through", "frames_unreadable", "boxes_skipped")
BEST_EFFORT_REMEDY = (
    "DDS drops big best-effort clouds unless the publisher is tuned, so start the driver with "
    "pc_enhance's config/fastdds.xml or make it reliable (see docs/dds.md)"
)


class Health:
    def __init__(self) -> None:
        self._counts = Counter(dict.fromkeys(COUNTS, 0))
        self._last_frame: dict[str, object] = {}
        # These two cover the time since the last status.
        self._problem: str | None = None
        self._heard = False
        #: Statuses in a row with a publisher, but no cloud.
        self.silent_reports = 0

    def published(self, outcome: Outcome, milliseconds: float) -> None:
        self._heard = True
        self._counts["frames_enhanced" if outcome.model else "frames_passed_through"] += 1
        if not outcome.model:
            self._problem = f"passing clouds through: {outcome.reason}"
        self._last_frame = {
            "model": outcome.model or "none",
            "points_measured": outcome.n_measured,
            "points_generated": len(outcome.points) - outcome.n_measured,
            "processing_ms": f"{milliseconds:.1f}",
        }

    def skipped_boxes(self, count: int) -> None:
        self._counts["boxes_skipped"] += count

    def unreadable(self, cause: str) -> None:
        self._heard = True
        self._counts["frames_unreadable"] += 1
        self._problem = f"dropping unreadable clouds: {cause}"

    def status(self, supervisor: Supervisor, source: MatchingSubscription) -> DiagnosticStatus:
        if supervisor.failure:
            level, text = DiagnosticStatus.ERROR, f"the model cannot run: {supervisor.failure}"
        elif self._problem:
            level, text = DiagnosticStatus.WARN, self._problem
        elif not self._heard:
            level = DiagnosticStatus.WARN
            text = f"no clouds on {source.name}, which has {source.publishers} publisher(s)"
            if source.publishers and source.reliability == ReliabilityPolicy.BEST_EFFORT:
                text += f": {BEST_EFFORT_REMEDY}"
        else:
            level, text = DiagnosticStatus.OK, "running"
        self.silent_reports = (
            self.silent_reports + 1 if source.publishers and not self._heard else 0
        )
        self._problem, self._heard = None, False
        values = {
            **self._counts,
            **self._last_frame,
            "backend": supervisor.backend or "none",
            "input_reliability": source.reliability.name.lower(),
            "worker": supervisor.state.value,
            "worker_pid": supervisor.pid or "none",
            "worker_failures": supervisor.failures,
        }
        return DiagnosticStatus(
            level=level,
            message=text,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

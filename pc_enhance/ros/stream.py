"""What an active node does with its input: gate, dispatcher, outputs."""

import math
import time
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from pc_enhance.cloud import layout
from pc_enhance.cloud.pose import Pose
from pc_enhance.cloud.records import MAX_POINTS
from pc_enhance.config import NodeConfig, PipelineConfig
from pc_enhance.errors import CloudError
from pc_enhance.ros.box_history import KEPT
from pc_enhance.ros.boxes import installed_types, read_boxes, seconds
from pc_enhance.ros.dispatcher import Dispatcher
from pc_enhance.ros.gate import BoxUse, Gate
from pc_enhance.ros.health import Health
from pc_enhance.ros.job import Cause, Job, Setback
from pc_enhance.ros.outputs import Outputs
from pc_enhance.ros.subscription import MatchingSubscription
from pc_enhance.ros.timeline import Timeline
from pc_enhance.ros.worker.supervisor import State, Supervisor

if TYPE_CHECKING:
    from pc_enhance.ros.transforms import Transforms

#: The node takes clouds as they come, and drops the old ones itself, so that it can count them.
INPUT_DEPTH = 4
HAS_TF = find_spec("tf2_ros") is not None
NO_TF = "tf2_ros is not installed"


def steady_clock() -> Clock:
    """On the node's own, timers stop when use_sim_time is set and nobody publishes /clock."""
    return Clock(clock_type=ClockType.STEADY_TIME)


class Stream:
    """Nothing here blocks. Call `poll` regularly, and `advance` also when the worker speaks."""

    def __init__(
        self, node: Node, supervisor: Supervisor, outputs: Outputs, health: Health, use: BoxUse
    ) -> None:
        self._node, self._log = node, health.log
        self._alarm = node.create_timer(1.0, self.advance, clock=steady_clock())
        self._supervisor, self._outputs, self._health, self._use = supervisor, outputs, health, use
        self._origin = Pose.of(None)
        self._transforms: Transforms | None = None
        self._timeline = Timeline(self._on_time_jump)
        self._dispatcher = Dispatcher(supervisor, self._publish, self._drop)
        self._boxes = MatchingSubscription(
            node, {} if use is BoxUse.NONE else installed_types(), "boxes", self._on_boxes, KEPT
        )
        self._gate = Gate(
            supervisor.config, self._boxes.name, self._lookup, self._dispatcher.offer, self._skipped
        )
        self.input = MatchingSubscription(
            node,
            {"sensor_msgs/msg/PointCloud2": PointCloud2},
            "input",
            self._on_cloud,
            INPUT_DEPTH,
            supervisor.config.input_reliability,
        )

    @property
    def is_hurried(self) -> bool:
        """Whether the worker has a cloud with a deadline."""
        config = self._supervisor.config
        return self._supervisor.state is State.BUSY and config.deadline_ms > 0

    def use(self, config: NodeConfig, pipeline: PipelineConfig) -> None:
        self._gate.config, self.input.wanted = config, config.input_reliability
        self._origin = Pose.of(pipeline.origin)
        self.poll()

    def poll(self) -> None:
        self.input.follow_publishers()
        self._boxes.follow_publishers()
        is_published = self._boxes.publishers > 0
        unused = self._use is BoxUse.REGIONS and not is_published
        self._gate.box_use = BoxUse.NONE if unused else self._use
        if self._use is BoxUse.NONE and is_published:
            text = f"Ignoring {self._boxes.name}: to use it, set box_source to topic"
            self._log.warn("ignored boxes", text, every=math.inf)
        elif self._boxes.mismatch:
            self._log.warn("box type", f"Cannot read {self._boxes.name}: {self._boxes.mismatch}")
        # Listening to a busy /tf is costly in Python.
        needs_tf = self._gate.config.sensor_frame or self._gate.box_use is not BoxUse.NONE
        if HAS_TF and needs_tf and not self._transforms:
            from pc_enhance.ros.transforms import Transforms

            self._transforms = Transforms(self._node, self._on_transform)

    def advance(self) -> None:
        """Do what is due, and set the alarm for what is next."""
        due = min(self._gate.advance(), self._dispatcher.advance())
        if due == math.inf:
            self._alarm.cancel()
        else:
            self._alarm.timer_period_ns = max(int(1e9 * (due - time.monotonic())), 1)
            self._alarm.reset()

    def close(self) -> None:
        self._flush()
        self._node.destroy_timer(self._alarm)
        for part in filter(None, [self.input, self._boxes, self._transforms]):
            part.close()

    def _on_cloud(self, message: PointCloud2) -> None:
        arrived = time.monotonic()
        self._health.counts["frames_received"] += 1
        self._timeline.note(seconds(message.header), message.header.frame_id)
        if not self._outputs.are_wanted:
            self._health.counts["frames_without_subscribers"] += 1
            return
        try:
            job = Job(message, layout.view(message), arrived)
        except CloudError as error:
            return self._unreadable(error)
        if job.points.size and (stride := layout.row_stride(message)) != message.row_step:
            text = f"The input's row_step is {message.row_step}: reading it as {stride}"
            self._log.warn("row_step", text, every=math.inf)
        if job.points.size > MAX_POINTS:
            reason = f"the cloud has {job.points.size:,} points; the limit is {MAX_POINTS:,}"
            job.setback = Setback(Cause.TOO_LARGE, reason)
        self._gate.offer(job)
        self.advance()

    def _on_boxes(self, message: Any) -> None:
        if self._outputs.are_wanted:
            self._gate.history.add(read_boxes(message), time.monotonic())
            self.advance()

    def _on_transform(self) -> None:
        if self._gate.is_holding:
            self.advance()

    def _on_time_jump(self) -> None:
        self._health.counts["time_jumps"] += 1
        self._flush()
        self._gate.history.timeline.follow()
        if self._transforms:
            self._transforms.timeline.follow()

    def _flush(self) -> None:
        for job in [*self._dispatcher.withdraw(), *self._gate.withdraw()]:
            reason = "the node was stopped, or time jumped back"
            job.setback = job.setback or Setback(Cause.LATE, reason)
            self._publish(job)

    def _lookup(self, frame: str, target: str, stamp: Any) -> tuple[float, ...]:
        if not self._transforms:
            raise LookupError(f"no transform from {frame!r} to {target!r}: {NO_TF}")
        return self._transforms.pose(frame, target, stamp)

    def _publish(self, job: Job) -> None:
        config, origin = self._supervisor.config, job.arguments.get("origin")
        try:
            sizes = self._outputs.publish(job, config, Pose.of(origin) if origin else self._origin)
        except CloudError as error:
            return self._unreadable(error)
        self._health.published(job, *sizes, config.deadline_ms)

    def _unreadable(self, error: CloudError) -> None:
        self._health.problem("read", f"dropped an unreadable cloud: {error}", "frames_unreadable")

    def _drop(self, _: Job) -> None:
        text = "dropping clouds, which come faster than the model runs: set deadline_ms or budget"
        self._health.problem("overload", text, "frames_dropped_overload")

    def _skipped(self, count: int, reason: str) -> None:
        self._health.counts["boxes_skipped"] += count
        self._log.warn("boxes", f"Skipping {count} boxes: {reason}")

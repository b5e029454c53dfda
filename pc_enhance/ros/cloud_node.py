"""The lifecycle node that every pipeline shares: it converts, calls and publishes."""

import logging
import math
import time
from collections.abc import Callable
from functools import wraps
from threading import Event
from typing import Any, ClassVar

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from sensor_msgs.msg import PointCloud2

from pc_enhance.cloud import layout
from pc_enhance.config import NodeConfig, Settings
from pc_enhance.errors import CloudError, ConfigError
from pc_enhance.ros.box_pairing import BoxPairing
from pc_enhance.ros.boxes import Boxes
from pc_enhance.ros.health import Health
from pc_enhance.ros.log import NodeLog
from pc_enhance.ros.messages import message_like
from pc_enhance.ros.parameters import Parameters
from pc_enhance.ros.subscription import MatchingSubscription
from pc_enhance.ros.worker.protocol import Start
from pc_enhance.ros.worker.supervisor import Outcome, State, Supervisor, passed_through

POLL_SECONDS = 0.1
DIAGNOSTICS_SECONDS = 1.0
#: A publisher that stays silent for this many diagnostics is also reported in the log.
SILENT_REPORTS = 3
OUTPUT_DEPTH = 5

Transition = Callable[[Any, LifecycleState], TransitionCallbackReturn]


def _logs_failure(transition: Transition) -> Transition:
    """rclpy turns an exception in a transition into an error state, and drops its message."""

    @wraps(transition)
    def logged(node: Any, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            return transition(node, state)
        except Exception as error:
            node.get_logger().error(f"{transition.__name__}: {type(error).__name__}: {error}")
            raise

    return logged


class CloudNode(LifecycleNode):
    """Configuring starts the worker, and activating subscribes. Spin it on the main thread."""

    default_name: ClassVar[str]
    #: "module:name" of the pipeline's class. Only the worker imports it, and with it torch.
    pipeline: ClassVar[str]
    pipeline_config: ClassVar[type[Settings]]
    #: The settings that shape the TensorRT engine, which `build_only` hands to `pc_enhance engine`.
    engine_settings: ClassVar[tuple[str, ...]]

    def __init__(self, stopping: Event) -> None:
        super().__init__(self.default_name, automatically_declare_parameters_from_overrides=True)
        self._stopping = stopping
        self._log = NodeLog(self.get_logger())
        self._health = Health()
        self._supervisor: Supervisor | None = None
        self._input: MatchingSubscription | None = None
        self._pairing: BoxPairing | None = None
        self.parameters = Parameters(
            self, [self.pipeline_config, NodeConfig], locked=lambda: self._supervisor is not None
        )
        if (topic := self.resolve_topic_name("input")) == self.resolve_topic_name("output"):
            raise ConfigError(f"input and output are both {topic}: the node would feed itself")
        # Reliable, which suits both kinds of subscriber.
        self._output = self.create_publisher(PointCloud2, "output", OUTPUT_DEPTH)
        self._generated = self.create_publisher(PointCloud2, "output/generated", OUTPUT_DEPTH)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", OUTPUT_DEPTH)
        # On the node's clock, timers stop when use_sim_time is set and nobody publishes /clock.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(POLL_SECONDS, self._poll, clock=steady)
        self.create_timer(DIAGNOSTICS_SECONDS, self._report, clock=steady)

    @_logs_failure
    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        config = self.parameters.settings(NodeConfig)
        start = Start(self.pipeline, self.parameters.settings(self.pipeline_config).model_dump())
        self._health = Health()
        self._supervisor = supervisor = Supervisor(start, config, self._log.write)
        deadline = time.monotonic() + config.startup_wait
        while supervisor.state is State.STARTING and not self._stopping.is_set():
            if time.monotonic() >= deadline:
                self._log.write(logging.WARNING, "Clouds pass through until the model has started")
                break
            supervisor.poll(POLL_SECONDS)
        if supervisor.failure:
            self._release()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    @_logs_failure
    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._pairing = BoxPairing(self, self.parameters.settings(NodeConfig), self._on_cloud)
        self._input = MatchingSubscription(self, PointCloud2, "input", self._pairing.offer)
        self._log.write(logging.INFO, f"Active: {self._input.name} -> {self._output.topic_name}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._input and self._pairing:
            self._input.close()
            self._pairing.close()
        self._input = self._pairing = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        self._release()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> Any:
        self._release()
        return super().destroy_node()

    def _release(self) -> None:
        if self._supervisor:
            self._supervisor.close()
        self._supervisor = None

    def _on_cloud(self, message: PointCloud2, boxes: Boxes | None) -> None:
        assert self._supervisor
        started = time.perf_counter()
        try:
            points = layout.view(message)
        except CloudError as error:
            self._health.unreadable(str(error))
            self._log.warn("unreadable", f"Dropped an unreadable cloud: {error}")
            return
        if points.size and (stride := layout.row_stride(message)) != message.row_step:
            text = f"The input's row_step is {message.row_step}: reading it as {stride}"
            self._log.warn("row_step", text, every=math.inf)

        outcome = self._run(points, message.header.frame_id, boxes)
        self._output.publish(message_like(message, outcome.points))
        if self._generated.get_subscription_count():
            self._generated.publish(message_like(message, outcome.points[outcome.n_measured :]))

        self._health.published(outcome, 1000 * (time.perf_counter() - started))
        if not outcome.model:
            subject = f"passed through, {self._supervisor.state.value}"
            self._log.warn(subject, f"Passing the measured cloud through: {outcome.reason}")

    def _run(self, points: np.ndarray, frame: str, boxes: Boxes | None) -> Outcome:
        assert self._supervisor and self._pairing
        if boxes is None and self._pairing.is_published:
            reason = f"no boxes on {self._pairing.name} within box_max_age of the cloud's stamp"
            return passed_through(points, reason)
        if boxes is None:
            return self._supervisor.run(points)
        usable = boxes.usable_in(frame)
        if skipped := int((~usable).sum()):
            self._health.skipped_boxes(skipped)
            text = f"Skipping {skipped} boxes that have no size, or are not in the frame {frame!r}"
            self._log.warn("boxes", text)
        return self._supervisor.run(points, boxes=boxes.array[usable])

    def _poll(self) -> None:
        if self._supervisor:
            self._supervisor.poll()
        if self._input:
            self._input.follow_publishers()

    def _report(self) -> None:
        if self._supervisor and self._input:
            status = self._health.status(self._supervisor, self._input)
            status.name, status.hardware_id = self.get_fully_qualified_name(), "pc_enhance"
            if self._health.silent_reports == SILENT_REPORTS:
                self._log.write(logging.WARNING, status.message)
            report = DiagnosticArray(status=[status])
            report.header.stamp = self.get_clock().now().to_msg()
            self._diagnostics.publish(report)

"""The lifecycle node that every pipeline shares."""

import logging
import time
from collections.abc import Callable
from functools import partial, wraps
from threading import Event
from typing import Any, ClassVar

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from pc_enhance.config import NodeConfig, PipelineConfig
from pc_enhance.errors import ConfigError
from pc_enhance.ros.chores import Chores
from pc_enhance.ros.gate import BoxUse
from pc_enhance.ros.health import Health
from pc_enhance.ros.log import NodeLog
from pc_enhance.ros.outputs import DEPTH, Outputs
from pc_enhance.ros.parameters import Parameters
from pc_enhance.ros.stream import Stream, steady_clock
from pc_enhance.ros.worker.protocol import Start
from pc_enhance.ros.worker.supervisor import State, Supervisor

POLL_SECONDS = 0.1
DIAGNOSTICS_SECONDS = 1.0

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
    pipeline_config: ClassVar[type[PipelineConfig]]
    node_config: ClassVar[type[NodeConfig]] = NodeConfig
    has_object_ids: ClassVar[bool] = False

    def __init__(self, stopping: Event) -> None:
        super().__init__(self.default_name, automatically_declare_parameters_from_overrides=True)
        self._stopping = stopping
        self._log = NodeLog(self.get_logger())
        self._health = Health(self._log)
        self._supervisor: Supervisor | None = None
        self._stream: Stream | None = None
        self._answered = self.create_guard_condition(self._advance)
        self._changed = Event()
        self.parameters = Parameters(
            self,
            [self.pipeline_config, self.node_config],
            is_configured=lambda: self._supervisor is not None,
            on_change=self._changed.set,
        )
        for output in ("output", "output/generated"):
            if (topic := self.resolve_topic_name("input")) == self.resolve_topic_name(output):
                raise ConfigError(
                    f"input and {output} are both {topic}: the node would feed itself"
                )
        reliability = self.parameters.settings(self.node_config).output_reliability
        self._outputs = Outputs(self, reliability, self.has_object_ids)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)
        self._chores = Chores(patience=POLL_SECONDS / 2)
        for period, chore in ((POLL_SECONDS, self._poll), (DIAGNOSTICS_SECONDS, self._report)):
            self.create_timer(period, partial(self._on_due, chore), clock=steady_clock())

    def box_use(self) -> BoxUse:
        return BoxUse.REGIONS

    def engines(self) -> list[PipelineConfig]:
        """The settings of each model that `build_only` hands to `pc_enhance engine`."""
        return [self.parameters.settings(self.pipeline_config)]

    @_logs_failure
    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        config = self.parameters.settings(self.node_config)
        start = Start(self.pipeline, self.parameters.settings(self.pipeline_config).model_dump())
        self._health = Health(self._log)
        supervisor = Supervisor(start, config, self._log.write, self._answered.trigger)
        self._supervisor = supervisor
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
        assert self._supervisor
        self._health.restart()
        self._stream = Stream(self, self._supervisor, self._outputs, self._health, self.box_use())
        self._use_parameters()
        self._log.write(logging.INFO, f"Active: {self._stream.input.name} -> {self._outputs.name}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._close_stream()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._release()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def follow_parameters(self) -> None:
        """Call this after each spin: Humble has no callback for after a parameter is set."""
        if self._changed.is_set():
            self._use_parameters()

    def destroy_node(self) -> Any:
        self._release()
        return super().destroy_node()

    def _close_stream(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()

    def _release(self) -> None:
        self._close_stream()
        if self._supervisor:
            self._supervisor.close()
        self._supervisor = None

    def _use_parameters(self) -> None:
        self._changed.clear()
        config = self.parameters.settings(self.node_config)
        pipeline = self.parameters.settings(self.pipeline_config)
        if self._supervisor:
            self._supervisor.config = config
            self._supervisor.use(pipeline.model_dump())
        if self._stream:
            self._stream.use(config, pipeline)

    def _advance(self) -> None:
        if self._stream:
            self._stream.advance()
        elif self._supervisor:
            self._supervisor.poll()
        self._chores.run(is_hurried=bool(self._stream and self._stream.is_hurried))

    def _on_due(self, chore: Callable[[], None]) -> None:
        self._chores.add(chore)
        self._advance()

    def _poll(self) -> None:
        if self._stream:
            self._stream.poll()

    def _report(self) -> None:
        if self._supervisor and self._stream:
            status = self._health.status(self._supervisor, self._stream.input)
            status.name, status.hardware_id = self.get_fully_qualified_name(), "pc_enhance"
            report = DiagnosticArray(status=[status])
            report.header.stamp = self.get_clock().now().to_msg()
            self._diagnostics.publish(report)

"""The other end of a node's topics."""

import os
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2

from pc_enhance.errors import ConfigError, PcEnhanceError
from pc_enhance.ros import dds

#: The domains whose ports lie below Linux's ephemeral range, less the default.
DOMAINS = range(1, 101)
DEPTH = 10
#: Seconds: generous, for a loaded machine. Nothing waits this long unless it fails.
PATIENCE = 90.0
#: No log file, and no remark from Kilted on the profile variable that Humble needs.
QUIET = [
    "--ros-args",
    "--disable-external-lib-logs",
    "--log-level",
    "rmw_fastrtps_shared_cpp:=error",
]


def private_environment() -> dict[str, str]:
    """This process's environment, on loopback and in a DDS domain that is not the user's."""
    others = [str(n) for n in DOMAINS if str(n) != os.environ.get("ROS_DOMAIN_ID")]
    return dds.loopback_only(os.environ) | {"ROS_DOMAIN_ID": secrets.choice(others)}


class Probe:
    """Publishes `input` and hears the rest, in a new namespace. A context manager.

    Fast DDS reads its profile once in a process, so the first probe's profile holds for all.
    """

    def __init__(self, environment: Mapping[str, str], reliable: bool = True) -> None:
        self.namespace = f"/pc_enhance_{secrets.token_hex(4)}"
        self._context = Context()
        with _environment(environment):
            rclpy.init(args=QUIET, context=self._context)
            self.node = rclpy.create_node("probe", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self.input = self.node.create_publisher(
            PointCloud2, "input", QoSProfile(depth=DEPTH, reliability=reliability)
        )
        self._boxes: Any = None
        self._clients: dict[str, Any] = {}
        #: The newest diagnostics: their values, with "level" and "message".
        self.status: dict[str, Any] = {}
        self.node.create_subscription(DiagnosticArray, "diagnostics", self._on_status, DEPTH)

    def listen(self, topic: str, callback: Callable[[PointCloud2], None]) -> None:
        self.node.create_subscription(PointCloud2, topic, callback, DEPTH)

    def publish_boxes(self, array: np.ndarray, cloud_header: Any) -> None:
        """Boxes (M, 7) of no class, as a MarkerArray."""
        from visualization_msgs.msg import MarkerArray

        from pc_enhance.cloud.boxes import Boxes
        from pc_enhance.io.bags.geometry import boxes_message
        from pc_enhance.io.bags.types import header, serialize

        self._boxes = self._boxes or self.node.create_publisher(MarkerArray, "boxes", DEPTH)
        stamped = header(Time.from_msg(cloud_header.stamp).nanoseconds, cloud_header.frame_id)
        message = boxes_message(stamped, Boxes(array, ("",) * len(array)))
        self._boxes.publish(bytes(serialize(message)))

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Receive for `seconds`. Returns True as soon as `until` holds."""
        deadline = time.monotonic() + seconds
        while not until():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(timeout_sec=min(left, 0.1))
        return True

    def next_status(self) -> dict[str, Any]:
        old = self.status
        self.spin(PATIENCE, until=lambda: self.status is not old)
        return self.status

    def call(self, service_type: Any, name: str, **request: Any) -> Any:
        """Call a service of the node, whatever that is called, such as "set_parameters"."""

        def nodes() -> list[str]:
            found = self.node.get_node_names_and_namespaces()
            return [node for node, space in found if space == self.namespace and node != "probe"]

        if name not in self._clients and self.spin(PATIENCE, nodes):
            self._clients[name] = self.node.create_client(service_type, f"{nodes()[0]}/{name}")
            self.spin(PATIENCE, self._clients[name].service_is_ready)
            self.spin(0.3)  # The server may find the client a little later.
        if client := self._clients.get(name):
            future = client.call_async(service_type.Request(**request))
            if self.spin(PATIENCE, future.done):
                return future.result()
        raise PcEnhanceError(f"the node did not answer {name}")

    def set_parameters(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            request = [Parameter(name, value=value).to_parameter_msg()]
            (result,) = self.call(SetParameters, "set_parameters", parameters=request).results
            if not result.successful:
                raise ConfigError(result.reason)

    def _on_status(self, report: DiagnosticArray) -> None:
        status = report.status[0]
        self.status = {value.key: value.value for value in status.values}
        self.status |= {"level": status.level, "message": status.message}

    def __enter__(self) -> "Probe":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """The middleware takes its settings from the process's environment only."""

    def become(target: dict[str, str]) -> None:
        for name in os.environ.keys() - target.keys():
            del os.environ[name]
        os.environ.update(target)

    original = dict(os.environ)
    become(dict(variables))
    try:
        yield
    finally:
        become(original)

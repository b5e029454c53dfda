"""The other end of a node's topics."""

import os
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from pc_enhance.ros import dds

#: The domains whose ports lie below Linux's ephemeral range, less the default.
DOMAINS = range(1, 101)
DEPTH = 10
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
        #: The newest diagnostics: their values, with "level" and "message".
        self.status: dict[str, Any] = {}
        self.node.create_subscription(DiagnosticArray, "diagnostics", self._on_status, DEPTH)

    def listen(self, topic: str, callback: Callable[[PointCloud2], None]) -> None:
        self.node.create_subscription(PointCloud2, topic, callback, DEPTH)

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Receive for `seconds`. Returns True as soon as `until` holds."""
        deadline = time.monotonic() + seconds
        while not until():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(timeout_sec=min(left, 0.1))
        return True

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

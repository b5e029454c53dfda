"""Giving each cloud its boxes, without holding it up for long."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from pc_enhance.config import NodeConfig
from pc_enhance.ros.boxes import Boxes, box_message_type, read_boxes, seconds

_KEPT = 32
_SAME_STAMP = 1e-3


class BoxPairing:
    """Calls `deliver(cloud, boxes)` once for each cloud, in order. `boxes` may be None."""

    def __init__(
        self, node: Node, config: NodeConfig, deliver: Callable[[Any, Boxes | None], None]
    ) -> None:
        self._node, self._max_age, self._deliver = node, config.box_max_age, deliver
        #: With the time at which each arrived.
        self._recent: deque[tuple[Boxes, float]] = deque(maxlen=_KEPT)
        self._waiting: Any = None
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(config.box_wait, self._release, clock=steady)
        self._timer.cancel()
        # Best effort connects to any publisher, and boxes are too small to be lost in pieces.
        qos = QoSProfile(depth=_KEPT, reliability=ReliabilityPolicy.BEST_EFFORT)
        kind = box_message_type()
        self._subscription = kind and node.create_subscription(kind, "boxes", self._on_boxes, qos)
        self.name = node.resolve_topic_name("boxes")

    @property
    def is_published(self) -> bool:
        return self._node.count_publishers(self.name) > 0

    def offer(self, cloud: Any) -> None:
        self._release()
        self._waiting = cloud
        if self.is_published and not self._is_settled():
            self._timer.reset()
        else:
            self._release()

    def close(self) -> None:
        self._waiting = None
        self._node.destroy_timer(self._timer)
        if self._subscription:
            self._node.destroy_subscription(self._subscription)

    def _on_boxes(self, message: Any) -> None:
        boxes = read_boxes(message)
        last = self._recent[-1][0].stamp if self._recent else None
        if last and boxes.stamp and boxes.stamp < last - self._max_age:
            self._recent.clear()  # A bag has looped.
        self._recent.append((boxes, time.monotonic()))
        if self._waiting is not None and self._is_settled():
            self._release()

    def _is_settled(self) -> bool:
        """Whether no better boxes for the waiting cloud can be on their way."""
        stamp = seconds(self._waiting.header) - _SAME_STAMP
        return any((boxes.stamp or 0) >= stamp for _, boxes in self._candidates())

    def _candidates(self) -> list[tuple[float, Boxes]]:
        """Those near enough in time, newest first, with their age. Unstamped: since arrival."""
        stamp, now = seconds(self._waiting.header), time.monotonic()
        aged = [
            (now - arrived if boxes.stamp is None else abs(boxes.stamp - stamp), boxes)
            for boxes, arrived in reversed(self._recent)
        ]
        return [(age, boxes) for age, boxes in aged if age <= self._max_age]

    def _release(self) -> None:
        if self._waiting is None:
            return
        self._timer.cancel()
        _, boxes = min(self._candidates(), key=lambda pair: pair[0], default=(0.0, None))
        cloud, self._waiting = self._waiting, None
        self._deliver(cloud, boxes if self.is_published else None)

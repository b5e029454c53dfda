"""A subscription that takes the newest message from any publisher, reliable or best effort."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy


class MatchingSubscription:
    """Best effort connects to everyone, but loses the big clouds of a publisher with default DDS
    settings. So this turns reliable whenever all the publishers are.
    """

    def __init__(
        self, node: Node, message_type: type, topic: str, callback: Callable[[Any], None]
    ) -> None:
        self._node, self._type, self._topic, self._callback = node, message_type, topic, callback
        self.name = node.resolve_topic_name(topic)
        self.publishers = 0
        self.reliability = ReliabilityPolicy.BEST_EFFORT
        self._subscriptions: dict[ReliabilityPolicy, Any] = {}
        self._last_header: Any = None
        self._last_route = self.reliability
        self.follow_publishers()

    def follow_publishers(self) -> None:
        """Call this regularly."""
        offers = [
            publisher.qos_profile.reliability
            for publisher in self._node.get_publishers_info_by_topic(self.name)
        ]
        self.publishers = len(offers)
        reliable = set(offers) == {ReliabilityPolicy.RELIABLE}
        self.reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        if self.reliability not in self._subscriptions:
            # At depth 1, a cloud that waits behind a slow frame is replaced by the next.
            self._subscriptions[self.reliability] = self._node.create_subscription(
                self._type,
                self._topic,
                partial(self._receive, self.reliability),
                QoSProfile(depth=1, reliability=self.reliability),
            )
        if not reliable:
            self._close(ReliabilityPolicy.RELIABLE)

    def close(self) -> None:
        for reliability in list(self._subscriptions):
            self._close(reliability)

    def _close(self, reliability: ReliabilityPolicy) -> None:
        if reliability in self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop(reliability))

    def _receive(self, reliability: ReliabilityPolicy, message: Any) -> None:
        if reliability not in self._subscriptions:
            return
        # The best-effort subscription stays until the reliable one delivers, so that no message
        # falls between the two. Meanwhile one may arrive by both.
        repeated = reliability != self._last_route and message.header == self._last_header
        if reliability == ReliabilityPolicy.RELIABLE:
            self._close(ReliabilityPolicy.BEST_EFFORT)
        self._last_header, self._last_route = message.header, reliability
        if not repeated:
            self._callback(message)

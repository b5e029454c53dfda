"""A subscription that suits whoever publishes: in type, reliability and durability."""

from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from pc_enhance.ros.boxes import seconds


class _Route(NamedTuple):
    type_name: str
    reliability: ReliabilityPolicy
    durability: DurabilityPolicy


class MatchingSubscription:
    """Best effort connects to everyone, but loses the big clouds of a publisher with default DDS
    settings. So this turns reliable whenever all the publishers are, and likewise transient local.
    """

    def __init__(
        self,
        node: Node,
        types: Mapping[str, type],
        topic: str,
        callback: Callable[[Any], None],
        depth: int,
        reliability: str = "auto",
    ) -> None:
        self._node, self._types, self._topic, self._callback = node, types, topic, callback
        self._depth, self.wanted = depth, reliability
        self.name = node.resolve_topic_name(topic)
        self.publishers = 0
        #: Why a publisher cannot be heard.
        self.mismatch: str | None = None
        self.reliability = ReliabilityPolicy.BEST_EFFORT
        self._route: _Route | None = None
        self._subscriptions: dict[_Route, Any] = {}
        #: The headers of the last messages, and the route by which each came.
        self._recent: deque[tuple[Any, _Route]] = deque(maxlen=2 * depth)
        self.follow_publishers()

    def follow_publishers(self) -> None:
        """Call this regularly."""
        publishers = self._node.get_publishers_info_by_topic(self.name)
        readable = [p for p in publishers if p.topic_type in self._types]
        offers = {p.qos_profile.reliability for p in readable}
        self.publishers, self.mismatch = len(publishers), None
        if publishers and not readable:
            self.mismatch = (
                f"its type is {publishers[0].topic_type}, and the node can read "
                f"{', '.join(self._types) or 'no type that is installed'}"
            )
        elif self.wanted == "reliable" and ReliabilityPolicy.BEST_EFFORT in offers:
            self.mismatch = "a publisher is best effort, and input_reliability is reliable"

        matches = self.wanted == "auto" and offers == {ReliabilityPolicy.RELIABLE}
        reliable = matches or self.wanted == "reliable"
        self.reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        latched = {p.qos_profile.durability for p in readable} == {DurabilityPolicy.TRANSIENT_LOCAL}
        # A process can give a topic only one type, so among several it waits for a publisher's.
        names = [p.topic_type for p in readable] or list(self._types) * (len(self._types) == 1)
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        self._take(_Route(min(names), self.reliability, durability) if names else None)

    def close(self) -> None:
        self._take(None)

    def _take(self, route: _Route | None) -> None:
        self._route = route
        # A best-effort subscription stays until the next delivers, so that no message falls
        # between the two.
        self._close_others(
            keep=lambda old: (
                route is not None
                and old.type_name == route.type_name
                and old.reliability == ReliabilityPolicy.BEST_EFFORT
            )
        )
        if route and route not in self._subscriptions:
            qos = QoSProfile(
                depth=self._depth, reliability=route.reliability, durability=route.durability
            )
            self._subscriptions[route] = self._node.create_subscription(
                self._types[route.type_name], self._topic, partial(self._receive, route), qos
            )

    def _close_others(self, keep: Callable[[_Route], bool] = lambda _: False) -> None:
        for route in list(self._subscriptions):
            if route != self._route and not keep(route):
                self._node.destroy_subscription(self._subscriptions.pop(route))

    def _receive(self, route: _Route, message: Any) -> None:
        if route not in self._subscriptions:
            return
        if route == self._route:
            self._close_others()
        if not self._is_copy(getattr(message, "header", None), route):
            self._callback(message)

    def _is_copy(self, header: Any, route: _Route) -> bool:
        """A new route may begin with messages that the last one has brought."""
        if header is None or not seconds(header):
            return False
        earlier = [entry for entry in self._recent if entry[1] != route]
        if copied := next((entry for entry in earlier if entry[0] == header), None):
            self._recent.remove(copied)
            return True
        if earlier:  # It has caught up. A stamp that comes again is that of a bag's next lap.
            self._recent.clear()
        self._recent.append((header, route))
        return False

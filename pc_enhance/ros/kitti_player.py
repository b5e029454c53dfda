"""kitti_player: replays KITTI folders and bags with their recorded timing."""

import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from threading import Event
from typing import Any

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock

from pc_enhance.config.player import PlayerConfig
from pc_enhance.errors import PcEnhanceError
from pc_enhance.io.bags.model import Topic
from pc_enhance.io.inputs import find_inputs
from pc_enhance.io.kitti.drives import Drive
from pc_enhance.io.recordings import open_recording
from pc_enhance.io.replay import Replay
from pc_enhance.ros.parameters import Parameters
from pc_enhance.ros.signals import stop_event

NAME = "kitti_player"
#: All in seconds.
_CLOCK_PERIOD = 0.02
_MOST_LATE = 0.1
_LONGEST_WAIT = 120.0
_DISCOVERY = 1.0
_BETWEEN_PASSES = 0.1


class KittiPlayer(Node):
    def __init__(self, stopping: Event) -> None:
        super().__init__(NAME, automatically_declare_parameters_from_overrides=True)
        self._stopping = stopping
        self._declared = Parameters(self, [PlayerConfig], lambda: True, lambda: None)
        self._config = self._declared.settings(PlayerConfig)
        self._ticks = self.create_publisher(Clock, "/clock", 1)
        self._outputs: dict[str, Any] = {}
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def play(self) -> None:
        while not self._stopping.is_set():
            self._config = self._declared.settings(PlayerConfig)
            drives, bags = find_inputs(Path(self._config.path).expanduser())
            sources: list[Path | Drive] = [*drives, *bags]
            for source in sources:
                if not self._stopping.is_set():
                    self._play_one(source)
            if not self._config.loop:
                self._idle(_DISCOVERY)  # The last cloud is still on its way.
                return

    def _play_one(self, source: Path | Drive) -> None:
        is_first = not self._outputs
        with open_recording(source) as recording:
            replay = Replay(recording, self._config.topic, self._config.beams)
            for name in replay.topics.keys() - self._outputs.keys():
                self._outputs[name] = self._advertise(name, replay.topics[name])
            if is_first:
                self._wait_for_subscribers()
                self.get_logger().info(f"Playing {self._config.path}")
            self._publish(replay)
        self._idle(_BETWEEN_PASSES / self._config.rate)

    def _advertise(self, name: str, topic: Topic) -> Any:
        try:
            message_type = resolve_name(".".join(topic.type.split("/")))
        except (ImportError, AttributeError, ValueError):
            self.get_logger().warning(f"Not playing {name}: {topic.type} is not installed")
            return None
        qos = QoSProfile(depth=10)
        if any(offer.durability.name == "TRANSIENT_LOCAL" for offer in topic.qos):
            qos = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        try:
            return self.create_publisher(message_type, name, qos)
        except InvalidTopicNameException:
            self.get_logger().warning(f"Not playing {name}: ROS 2 does not allow that name")
            return None

    def _wait_for_subscribers(self) -> None:
        topic, wanted = self.resolve_topic_name("points"), set(self._config.wait_for.split())

        def missing() -> set[str]:
            return wanted - {s.node_name for s in self.get_subscriptions_info_by_topic(topic)}

        self._idle(_LONGEST_WAIT, until=lambda: not missing())
        if missing() and not self._stopping.is_set():
            self.get_logger().warning(f"Not waiting any longer for {', '.join(sorted(missing()))}")
        self._idle(_DISCOVERY)

    def _publish(self, replay: Replay) -> None:
        ns_per_second, start = 1e9 * self._config.rate, None
        for name, time_ns, data in replay:
            start = start or (time_ns, time.monotonic())
            due = start[1] + (time_ns - start[0]) / ns_per_second
            while (left := due - time.monotonic()) > 0 and not self._stopping.is_set():
                self._tick(time_ns - round(left * ns_per_second))
                self._idle(min(left, _CLOCK_PERIOD))
            if self._stopping.is_set():
                return
            if left < -_MOST_LATE:  # Catching up would send a burst.
                start = time_ns, time.monotonic()
            self._tick(time_ns)
            if publisher := self._outputs[name]:
                publisher.publish(bytes(data))

    def _tick(self, time_ns: int) -> None:
        message = Clock()
        message.clock.sec, message.clock.nanosec = divmod(time_ns, 10**9)
        self._ticks.publish(message)

    def _idle(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not (self._stopping.is_set() or until()):
            self._spinner.spin_once(timeout_sec=min(left, 0.1))


def main() -> int:
    stopping = stop_event()
    logging.basicConfig(format="%(message)s")
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        KittiPlayer(stopping).play()
    except PcEnhanceError as error:
        get_logger(NAME).fatal(str(error))
        return 1
    finally:
        rclpy.try_shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())

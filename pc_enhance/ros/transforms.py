"""TF lookups that never block. Only a node that needs them imports this, and with it tf2_ros."""

from collections.abc import Callable
from typing import Any

import tf2_ros
from rclpy.node import Node
from rclpy.time import Time
from scipy.spatial.transform import Rotation

from pc_enhance.ros.boxes import seconds
from pc_enhance.ros.timeline import Timeline


class Transforms(tf2_ros.Buffer):
    def __init__(self, node: Node, on_change: Callable[[], None]) -> None:
        super().__init__()
        self._on_change = on_change
        # Clearing keeps the static transforms, which nobody would send again.
        self.timeline = Timeline(self.clear)
        self._listener = tf2_ros.TransformListener(self, node)

    def set_transform(self, transform: Any, authority: str) -> None:
        self.timeline.note(seconds(transform.header), transform.child_frame_id)
        super().set_transform(transform, authority)
        self._on_change()

    def pose(self, frame: str, target: str, stamp: Any) -> tuple[float, ...]:
        """x y z roll pitch yaw of `frame` in `target`. Raises LookupError with TF's reason."""
        try:
            found = self.lookup_transform_core(target, frame, Time.from_msg(stamp)).transform
        except (tf2_ros.TransformException, ValueError, OverflowError) as error:
            raise LookupError(f"no transform from {frame!r} to {target!r}: {error}") from None
        t, q = found.translation, found.rotation
        return t.x, t.y, t.z, *Rotation.from_quat([q.x, q.y, q.z, q.w]).as_euler("xyz").tolist()

    def close(self) -> None:
        self._listener.unregister()

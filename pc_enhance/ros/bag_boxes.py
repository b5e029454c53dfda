"""The boxes that a bag recorded beside its clouds. This needs no ROS."""

from collections import deque
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pc_enhance.cloud.boxes import Boxes
from pc_enhance.errors import CloudError
from pc_enhance.io.bags.reader import Bag
from pc_enhance.io.blame import blaming, parsing
from pc_enhance.ros import boxes as messages

#: How far apart a cloud and its boxes may have been recorded, and their stamps may be in seconds.
_WINDOW_NS = 2 * 10**9
_TOLERANCE = 0.02


class BagBoxes(Bag):
    """A second reader, which runs a little ahead of the clouds: a detector's boxes come late."""

    def __init__(self, path: Path, topic: str) -> None:
        super().__init__(path)
        usable = {name: t for name, t in self.topics.items() if t.type in messages.TYPE_NAMES}
        with blaming(path), parsing("type definition"):
            if not (found := usable.get("/" + topic.lstrip("/"))):
                raise CloudError(f"has no boxes on {topic}; it has {', '.join(usable) or 'none'}")
            self._type = found.type
            self._types = get_typestore(Stores.EMPTY if found.definition else Stores.ROS2_JAZZY)
            if found.definition:
                self._types.register(get_types_from_msg(found.definition, found.type))
            if found.type not in self._types.fielddefs:
                raise CloudError(f"does not define {found.type}: record it as MCAP")
        self._ahead = self.messages([found.name])
        self._recent: deque[tuple[int, messages.Boxes]] = deque()

    def of(self, time_ns: int, header: Any) -> Boxes | None:
        """Those with the stamp of a cloud that was recorded at `time_ns`, if there are any."""
        while not self._recent or self._recent[-1][0] <= time_ns + _WINDOW_NS:
            if not (message := next(self._ahead, None)):
                break
            if message.time_ns >= time_ns - _WINDOW_NS:
                with parsing(self._type):
                    read = messages.read_boxes(
                        self._types.deserialize_cdr(message.data, self._type)
                    )
                self._recent.append((message.time_ns, read))
        while self._recent and self._recent[0][0] < time_ns - _WINDOW_NS:
            self._recent.popleft()
        stamp = messages.seconds(header)
        gaps = [(abs((boxes.stamp or 0) - stamp), boxes) for _, boxes in self._recent]
        gap, nearest = min(gaps, key=lambda pair: pair[0], default=(0, None))
        if nearest is None or gap > _TOLERANCE:
            return None
        if nearest.refusal:
            raise CloudError(nearest.refusal)
        if other := set(nearest.frames) - {"", messages.frame_of(header)}:
            raise CloudError(f"its boxes are in {other.pop()}, and only the node moves them by TF")
        return Boxes(nearest.array, tuple(nearest.classes))

"""Recent boxes, and which of them belong to a cloud."""

from collections import deque

from pc_enhance.ros.boxes import Boxes
from pc_enhance.ros.timeline import Timeline

KEPT = 32
_SAME_STAMP = 1e-3


class BoxHistory:
    def __init__(self) -> None:
        #: With the time at which each arrived.
        self._recent: deque[tuple[Boxes, float]] = deque(maxlen=KEPT)
        self.timeline = Timeline(self._recent.clear)

    def add(self, boxes: Boxes, arrived: float) -> None:
        if boxes.stamp:
            self.timeline.note(boxes.stamp)
        self._recent.append((boxes, arrived))

    def is_settled(self, stamp: float) -> bool:
        """Whether no better boxes for this stamp can be on their way."""
        return any((boxes.stamp or 0) >= stamp - _SAME_STAMP for boxes, _ in self._recent)

    def nearest(self, stamp: float, arrived: float, max_age: float) -> Boxes | None:
        """Boxes with no stamp are as old as they were when the cloud `arrived`."""
        best, least = None, max_age + 1e-6
        for boxes, received in self._recent:
            if boxes.stamp is None:
                age = max(arrived - received, _SAME_STAMP if max_age else 0)
            else:
                age = abs(boxes.stamp - stamp)
            if age <= least:
                best, least = boxes, age
        return best

"""What kitti_player publishes: a recording's messages, with its clouds thinned."""

import logging
from collections.abc import Iterator

import numpy as np

from pc_enhance.cloud.layout import view
from pc_enhance.errors import CloudError
from pc_enhance.io.bags.clouds import cloud_like, cloud_topics, decode_cloud
from pc_enhance.io.bags.geometry import transform_message
from pc_enhance.io.bags.model import TF_TYPE, Message, Recording, Topic
from pc_enhance.io.bags.types import LATCHED, header, serialize
from pc_enhance.io.kitti.recording import BOXES
from pc_enhance.pipelines.thinning import WHOLE, thin_to

#: A frame on top of the cloud's own, so that one RViz config suits every recording.
VIEW_FRAME = "replay"
#: Clouds without beams, in a row, after which the search is no longer worth its time.
_MOST_SEARCHES = 3
_STATIC = Topic("/tf_static", TF_TYPE, 0, qos=LATCHED)
_log = logging.getLogger(__name__)


class Replay:
    """The cloud topic is named `points`, labels `boxes`, and the rest as recorded."""

    def __init__(self, recording: Recording, topic: str, beams: int) -> None:
        self._recording, self._beams = recording, beams
        (self._cloud,) = cloud_topics(recording, [topic] if topic else [])
        # The player keeps its own clock, and another sensor's clouds must not join `points`.
        played = (t for t in recording.topics.values() if t.name not in ("/clock", "/points"))
        self._names = {t.name: t.name for t in played} | {BOXES: "boxes", self._cloud: "points"}
        self._names = {old: new for old, new in self._names.items() if old in recording.topics}
        self.topics = {new: recording.topics[old] for old, new in self._names.items()}
        self.topics[_STATIC.name] = _STATIC
        self._misses = 0

    def __iter__(self) -> Iterator[Message]:
        has_view = False
        for name, time_ns, data in self._recording.messages(self._names):
            if name == self._cloud:
                try:
                    cloud = decode_cloud(data)
                    if not has_view and (frame := cloud.header.frame_id.lstrip("/")):
                        on_top = transform_message(header(time_ns, frame), VIEW_FRAME, np.eye(4))
                        yield Message(_STATIC.name, time_ns, serialize(on_top))
                        has_view = True
                    if (thinned := self._thinned(view(cloud))) is not None:
                        data = serialize(cloud_like(cloud, thinned))
                except CloudError as error:
                    _log.warning("A cloud is played as it was recorded: %s", error)
            yield Message(self._names[name], time_ns, data)

    def _thinned(self, points: np.ndarray) -> np.ndarray | None:
        if self._beams >= WHOLE or self._misses >= _MOST_SEARCHES:
            return None
        thinned = thin_to(points, self._beams)
        self._misses = self._misses + 1 if thinned is None else 0
        if self._misses == _MOST_SEARCHES:
            _log.warning("The clouds have no beams to leave out, so they are played whole")
        return thinned

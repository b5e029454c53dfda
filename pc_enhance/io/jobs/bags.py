"""The jobs that read or write a bag."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from pc_enhance.cloud.boxes import Boxes
from pc_enhance.cloud.layout import view
from pc_enhance.cloud.records import measured
from pc_enhance.errors import CloudError
from pc_enhance.io.bags.clouds import cloud_like, cloud_topics, decode_cloud
from pc_enhance.io.bags.model import Message
from pc_enhance.io.bags.types import serialize
from pc_enhance.io.bags.writer import write_bag
from pc_enhance.io.blame import blaming
from pc_enhance.io.files import write_points
from pc_enhance.io.jobs.plan import BagJob, ExtractJob
from pc_enhance.io.jobs.worker import Outcome, Worker
from pc_enhance.io.kitti.drives import Drive
from pc_enhance.io.recordings import open_recording
from pc_enhance.io.sources import Frame, bag_frame

#: A long bag would otherwise repeat one fault thousands of times.
_MOST_NAMED = 3
_log = logging.getLogger(__name__)


class BagRun(ExitStack):
    """One input's messages on their way out. Says on closing how many clouds gained nothing."""

    def __init__(self, source: Path | Drive, worker: Worker) -> None:
        super().__init__()
        self._worker, self._source = worker, source
        self._scans: dict[int, Path] = {}
        self._recorded: Any = None
        self._counts: Counter[str] = Counter()

    def __enter__(self) -> "BagRun":
        worker, source = self._worker, self._source
        with ExitStack() as opening:
            self._recording = opening.enter_context(open_recording(source, worker.columns))
            if isinstance(source, Drive):
                self._scans = dict(zip(source.stamps_ns(), source.scans, strict=True))
            elif worker.recorded_boxes:
                self._recorded = opening.enter_context(worker.recorded_boxes(source))
            self.push(opening.pop_all())
        self.callback(self._summarize)
        return self

    def to_bag(self, job: BagJob) -> None:
        recording, worker = self._recording, self._worker
        topics = dict(recording.topics)
        is_copy = not (worker.step or worker.topics or worker.output_topic)
        clouds = [] if is_copy else cloud_topics(recording, worker.topics)
        if added := worker.output_topic and "/" + worker.output_topic.lstrip("/"):
            if added in topics or len(clouds) > 1:
                raise CloudError(
                    f"{recording.path}: --output-topic needs one --topic and a new name"
                )
            topics[added] = topics[clouds[0]]._replace(name=added)

        def messages() -> Iterator[Message]:
            for message in self._with_progress(topics=None):
                if message.topic not in clouds or added:
                    yield message
                if message.topic in clouds:
                    yield Message(added or message.topic, message.time_ns, self._changed(message))

        write_bag(job.target, job.storage or recording.storage, topics.values(), messages())

    def as_files(self, job: ExtractJob) -> Iterator[tuple[Path, Callable[[], bool]]]:
        """Each cloud's file, and a function that writes it and says whether it could."""
        recording, worker = self._recording, self._worker
        topic, *others = cloud_topics(recording, worker.topics)
        if others:
            raise CloudError(f"{recording.path}: point files take one --topic")
        if not job.suffix and (size := recording.topics[topic].size) > 1:
            raise CloudError(f"{recording.path}: has {size:,} clouds: give a folder and --format")
        last, repeats = None, 0
        for message in self._with_progress([topic]):
            frame = bag_frame(recording.path, message)
            last, repeats = frame.name, (repeats + 1) * (frame.name == last)
            name = f"{frame.name}_{repeats}" if repeats else frame.name
            target = job.target / f"{name}{job.suffix}" if job.suffix else job.target
            yield target, partial(self._write, message, target)

    def _write(self, message: Message, target: Path) -> bool:
        if done := self._cloud(message):
            write_points(target, done[1], encoding=self._worker.encoding, keep_columns=False)
        return bool(done)

    def _with_progress(self, topics: list[str] | None) -> Iterable[Message]:
        total = sum(self._recording.topics[name].size for name in topics or self._recording.topics)
        messages = self._recording.messages(topics)
        name = self._recording.path.name
        return tqdm(messages, name, total, leave=None, unit="msg", disable=None)

    def _changed(self, message: Message) -> bytes | memoryview:
        done = self._cloud(message) if self._worker.step else None
        return serialize(cloud_like(*done)) if done else message.data

    def _cloud(self, message: Message) -> tuple[Any, np.ndarray] | None:
        """The decoded message and its new points, or None for one that is damaged."""
        frame = bag_frame(self._recording.path, message)
        try:
            with blaming(frame.where):
                cloud = decode_cloud(message.data)
                points = view(cloud)
                boxes = self._boxes(frame, cloud)
            if self._recorded and not boxes:
                points, reason = Outcome(measured(points), "no boxes have its stamp")
            else:
                points, reason = self._worker.apply(points, boxes, frame.where)
        except CloudError as error:
            self._worker.failures += 1
            self._report("could not be used", str(error))
            return None
        if reason:
            self._report("passed through", f"{frame.where}: passed through: {reason}")
        return cloud, points

    def _boxes(self, frame: Frame, cloud: Any) -> Boxes | None:
        if self._recorded:
            return self._recorded.of(frame.stamp_ns, cloud.header)
        if not self._worker.boxes:
            return None
        return self._worker.boxes.of(self._scans.get(frame.stamp_ns, Path(f"{frame.name}.bin")))

    def _report(self, kind: str, text: str) -> None:
        self._counts[kind] += 1
        if self._counts[kind] <= _MOST_NAMED:
            _log.warning("%s", text)

    def _summarize(self) -> None:
        for kind, count in self._counts.items():
            if count > _MOST_NAMED:
                _log.warning("%s: %s clouds %s in all", self._recording.path, f"{count:,}", kind)

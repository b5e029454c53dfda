"""The clouds of any source, one at a time: a file, a folder, a KITTI folder or a bag."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pc_enhance.cloud.layout import view
from pc_enhance.io.bags.model import Message
from pc_enhance.io.blame import blaming
from pc_enhance.io.files import read_points
from pc_enhance.io.inputs import find_inputs
from pc_enhance.io.kitti.drives import Drive

#: Reading on is cheaper than seeking while one message in this many is wanted.
_SEEK_ABOVE = 8


class Frame(NamedTuple):
    #: A file's name, or for a bag the time of recording in seconds.
    name: str
    #: What to put in front of an error.
    where: str
    #: When it was recorded. Files without recorded times count as 10 Hz.
    stamp_ns: int
    #: Returns the cloud. A CloudError names this frame, and leaves the others readable.
    read: Callable[[], np.ndarray]


class Source(ExitStack):
    """Close it, or use it in `with`. It can be gone through many times."""

    def __len__(self) -> int:
        raise NotImplementedError

    def frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        """At rising `indices`. The rest are not read."""
        raise NotImplementedError

    def __iter__(self) -> Iterator[Frame]:
        return self.frames(range(len(self)))

    def spread(self, count: int) -> Iterator[Frame]:
        """Up to `count` frames, evenly from the first to the last."""
        picks = np.linspace(0, len(self) - 1, min(count, len(self)))
        return self.frames(picks.round().astype(int).tolist())


class Files(Source):
    def __init__(self, drives: list[Drive], columns: int | None) -> None:
        super().__init__()
        self._scans = [pair for d in drives for pair in zip(d.scans, d.stamps_ns(), strict=True)]
        self._columns = columns

    def __len__(self) -> int:
        return len(self._scans)

    def frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        for index in indices:
            path, stamp_ns = self._scans[index]
            yield Frame(path.name, str(path), stamp_ns, partial(read_points, path, self._columns))


class BagClouds(Source):
    def __init__(self, path: Path, topic: str | None) -> None:
        from pc_enhance.io.bags.clouds import cloud_topics
        from pc_enhance.io.bags.reader import Bag

        super().__init__()
        with ExitStack() as opening:
            self._bag = opening.enter_context(Bag(path))
            (self.topic,) = cloud_topics(self._bag, [topic] if topic else [])
            self.push(opening.pop_all())

    def __len__(self) -> int:
        return self._bag.topics[self.topic].size

    def frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        """A few far into a long bag are sought by time, which is exact at a steady rate."""
        end = max(indices, default=-1) + 1
        if end > _SEEK_ABOVE * (len(indices) + 1):
            messages = self._sought(indices)
        else:
            read = zip(range(end), self._bag.messages([self.topic]), strict=False)
            picks = indices if isinstance(indices, range) else set(indices)
            messages = (message for index, message in read if index in picks)
        return (bag_frame(self._bag.path, message) for message in messages)

    def _sought(self, indices: Sequence[int]) -> Iterator[Message]:
        first, last = self._span
        earliest = 0
        for index in indices:
            target = first + (last - first) * (2 * index - 1) // (2 * len(self) - 2)
            if message := self._first_from(max(target, earliest)):
                earliest = message.time_ns + 1
                yield message

    @cached_property
    def _span(self) -> tuple[int, int]:
        """The times of the first and last clouds. The topic may end long before the bag does."""
        found = self._first_from(0)
        first = last = found.time_ns if found else 0
        beyond = self._bag.end_ns + 1
        while 4 * (beyond - last) * len(self) > last - first and beyond - last > 1:
            middle = (last + beyond) // 2
            found = self._first_from(middle)
            last, beyond = (found.time_ns, beyond) if found else (last, middle)
        return first, last

    def _first_from(self, time_ns: int) -> Message | None:
        return next(self._bag.messages([self.topic], time_ns), None)


def bag_frame(bag: Path, message: Message) -> Frame:
    from pc_enhance.io.bags.clouds import decode_cloud

    name = "{:010}.{:09}".format(*divmod(message.time_ns, 10**9))
    where = f"{bag}: {message.topic} at {name}"

    def read() -> np.ndarray:
        with blaming(where):
            return view(decode_cloud(message.data))

    return Frame(name, where, message.time_ns, read)


class Chain(Source):
    """Several bags, such as the parts of a split ROS 1 recording."""

    def __init__(self, bags: list[Path], topic: str | None) -> None:
        super().__init__()
        with ExitStack() as opening:
            self._parts = [opening.enter_context(BagClouds(bag, topic)) for bag in bags]
            self.push(opening.pop_all())
        self.topic = self._parts[0].topic

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        start = 0
        for part in self._parts:
            yield from part.frames([i - start for i in indices if 0 <= i - start < len(part)])
            start += len(part)


def open_source(path: Path, topic: str | None = None, columns: int | None = None) -> Source:
    """`topic` is needed where a bag has several. `columns` is as for `read_points`."""
    drives, bags = find_inputs(path)
    if drives:
        return Files(drives, columns)
    return Chain(bags, topic) if len(bags) > 1 else BagClouds(bags[0], topic)

"""Going through a recording, some of whose frames may be of no use."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from pc_enhance.errors import CloudError
from pc_enhance.io.blame import blaming
from pc_enhance.io.sources import Frame

T = TypeVar("T")
_log = logging.getLogger(__name__)


def usable(
    frames: Iterable[Frame], prepare: Callable[[str, np.ndarray], T], left_out: list[str]
) -> Iterator[T]:
    """`prepare` of each frame's name and points. It raises only if every frame fails.

    A driver's first cloud is often empty or half a sweep. The causes go to `left_out`.
    """
    failures, names = [], set[str]()
    for frame in frames:
        try:
            points = frame.read()
            # KITTI's drives all number their scans from zero.
            name = frame.where if frame.name in names else frame.name
            with blaming(frame.where):
                prepared = prepare(name, points)
        except CloudError as error:
            failures.append(str(error))
            continue
        names.add(name)
        yield prepared
    if not names:
        raise CloudError(failures[0] if failures else "there are no clouds")
    if failures:
        _log.warning("left out %d of the frames, such as %s", len(failures), failures[0])
    left_out += failures

"""Densifying a cloud and completing its vehicles."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pc_enhance.cloud.boxes import NO_BOX
from pc_enhance.cloud.records import raw_bytes
from pc_enhance.config.enhance import EnhanceConfig
from pc_enhance.pipelines.completer import Completer
from pc_enhance.pipelines.result import Result
from pc_enhance.pipelines.stopwatch import Stopwatch
from pc_enhance.pipelines.upsampler import Upsampler

#: Of a deadline. Densifying gets the rest, and whatever completing leaves.
COMPLETING_SHARE = 0.5


class Enhancer:
    """Gives both pipelines the measured cloud, and joins what they add.

    In a chain, either completed points would blur the beams, or densified points would count as
    evidence in the completion's check.
    """

    def __init__(self, **settings: Any) -> None:
        self.config = EnhanceConfig.checked(**settings)
        self._upsampler = Upsampler(**dict(self.config.upsampling()))
        self._completer = Completer(**dict(self.config.completing()))
        names = [self._upsampler.backend_name, self._completer.backend_name]
        self.backend_name = "+".join(dict.fromkeys(names))
        self.on_loading: Callable[[], object] = lambda: None
        self._upsampler.on_loading = lambda: self.on_loading()

    def warm_up(self) -> None:
        self._upsampler.warm_up()
        self._completer.warm_up()

    def run(
        self,
        points: np.ndarray,
        origin: Sequence[float] | None = None,
        boxes: ArrayLike | None = None,
        deadline_ms: float | None = None,
        classes: Sequence[str] | None = None,
    ) -> Result:
        """Measured, densified, then completed points. `reason` is set if either half declined."""
        watch = Stopwatch(deadline_ms)
        share = deadline_ms and deadline_ms * COMPLETING_SHARE
        whole = self._completer.run(points, origin, boxes, share, classes)
        watch.lap("complete")
        dense = self._upsampler.run(points, origin, deadline_ms=deadline_ms and watch.left_ms())
        watch.lap("upsample")

        merged = np.empty_like(dense.points, shape=_joined_shape(dense.points, whole.generated))
        np.concatenate([raw_bytes(dense.points), raw_bytes(whole.generated)], out=raw_bytes(merged))
        reasons = dict.fromkeys(filter(None, [dense.reason, whole.reason]))
        return replace(
            whole,
            points=merged,
            source_index=np.concatenate([dense.source_index, whole.source_index]),
            object_id=np.concatenate([np.full_like(dense.object_id, NO_BOX), whole.object_id]),
            model="+".join(filter(None, [dense.model, whole.model])) or None,
            reason="; ".join(reasons) or None,
            timings=watch.timings(),
        )


def _joined_shape(first: np.ndarray, second: np.ndarray) -> tuple[int, ...]:
    return len(first) + len(second), *first.shape[1:]

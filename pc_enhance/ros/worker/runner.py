"""The pipeline, inside the worker."""

import gc
import logging
import time
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np

from pc_enhance.cloud.boxes import NO_BOX
from pc_enhance.cloud.records import coordinates
from pc_enhance.errors import BackendError, CloudError, NotFinite
from pc_enhance.ros.worker.protocol import Done, Frame, Loading, Ready, Refused, Start
from pc_enhance.ros.worker.shared_buffer import SharedBuffer

#: One odd cloud is no reason for a restart. This many in a row point to the model or the GPU.
MOST_NAN_FRAMES = 3
#: Says why it passes over a back end that is installed.
_SELECTION = logging.getLogger("pc_enhance.backends.select")


class Runner:
    def __init__(self, start: Start, send: Callable[[object], None]) -> None:
        self._kind, self._send = resolve_name(start.pipeline), send
        self._nan_frames = 0
        self._fallback: str | None = None
        _SELECTION.addFilter(self._note_fallback)
        self._build(start.settings)
        self._pipeline.warm_up()
        # A full collection would walk all of torch's objects, in the middle of a frame.
        gc.freeze()
        send(Ready(self._pipeline.backend_name, self._fallback))

    def answer(self, frame: Frame, inputs: SharedBuffer, outputs: SharedBuffer) -> Done | Refused:
        if frame.settings != self._settings:
            self._send(Loading())
            # The old pipeline's GPU memory must be free for the new one.
            del self._pipeline
            gc.unfreeze()
            gc.collect()
            self._build(frame.settings)
            gc.freeze()
            self._send(Ready(self._pipeline.backend_name, self._fallback))
        started = time.monotonic()
        deadline = {} if frame.due is None else {"deadline_ms": 1000 * (frame.due - started)}
        try:
            points = inputs.read(frame.dtype, frame.shape)
            result = self._pipeline.run(points, **frame.arguments, **deadline)
            milliseconds = 1000 * (time.monotonic() - started)
            if not all(np.isfinite(axis).all() for axis in coordinates(result.points)):
                raise NotFinite
        except CloudError as error:
            return Refused(str(error))
        except NotFinite as error:
            self._nan_frames += 1
            if self._nan_frames >= MOST_NAN_FRAMES:
                raise BackendError(f"{error} for {MOST_NAN_FRAMES} clouds in a row") from error
            return Refused(str(error))
        self._nan_frames = 0
        outputs.write(result.points)
        return Done(
            len(result.points),
            result.n_measured,
            result.model,
            result.reason,
            milliseconds,
            result.object_id if (result.object_id != NO_BOX).any() else None,
            result.skipped,
        )

    def _build(self, settings: dict[str, Any]) -> None:
        self._settings, self._fallback = settings, None
        self._pipeline = self._kind(**settings)
        self._pipeline.on_loading = lambda: self._send(Loading())

    def _note_fallback(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            self._fallback = record.getMessage()
        return True

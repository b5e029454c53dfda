"""The real node around a pipeline that misbehaves on request, as no real model can be made to."""

import logging
import os
import sys
import time
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from pc_enhance.cloud.records import coordinates, measured, with_generated
from pc_enhance.errors import BackendError, CloudError, NotFinite, WeightsError
from pc_enhance.pipelines.result import Result


class ScriptedPipeline:
    """Copies each point `ratio` / 4 m higher. The first point's intensity picks a fault instead.

    Given boxes, it puts a point at the centre of each that is no "pedestrian". Given an origin, it
    puts one there and one at its three angles.
    `model` may name a file that steers the start: it holds one of the orders in `warm_up`.
    """

    backend_name = "scripted"
    REPORT_NAN, SLOW, NAN, LOAD, RAISE, HANG, ABORT, REFUSE = range(-8, 0)
    SLOW_SECONDS = 0.2

    def __init__(self, model="auto", ratio=4, **_):
        self._script, self._lift = Path(model), ratio / 4

    def warm_up(self):
        logging.getLogger("pc_enhance.backends").warning("falling back, loudly")
        while (order := self._script.is_file() and self._script.read_text()) == "wait":
            time.sleep(0.05)
        if order == "slower":
            self.backend_name = "slower"
        if order == "no engine":
            logging.getLogger("pc_enhance.backends.select").warning("the engine is bad")
        if order == "broken":
            raise WeightsError("the weights are broken")

    def run(self, points, origin=None, boxes=None, classes=None, deadline_ms=None):
        records = measured(points)
        xyz = np.stack(coordinates(records)) + np.array([[0], [0], [self._lift]])
        match records["intensity"][0] if len(records) else 0:
            case self.SLOW:
                time.sleep(self.SLOW_SECONDS)
            case self.NAN:
                xyz[2, -1] = np.nan
            case self.REPORT_NAN:
                raise NotFinite
            case self.LOAD:
                self.on_loading()
                time.sleep(1.5)
            case self.RAISE:
                raise BackendError("the GPU fell off the bus")
            case self.HANG:
                time.sleep(600)
            case self.ABORT:
                os.kill(os.getpid(), 9)
            case self.REFUSE:
                raise CloudError("too many points")
        ids = np.full(len(records), -1)
        if boxes is not None:
            ids = np.flatnonzero([name != "pedestrian" for name in classes or [""] * len(boxes)])
            xyz = boxes[ids, :3].T
        elif origin is not None:
            xyz = np.reshape(origin, (-1, 3)).T
        source = np.arange(xyz.shape[1])
        merged = with_generated(records, xyz, source)
        reason = deadline_ms and f"given {deadline_ms:.0f} ms"
        return Result(merged, len(records), source, ids[: len(source)], "scripted", reason, {})


if __name__ == "__main__":
    from pc_enhance.ros import cloud_node
    from pc_enhance.ros.executable import run_node

    cloud_node.DIAGNOSTICS_SECONDS = 0.25  # Most tests wait for some.

    class ScriptedNode(resolve_name(sys.argv[1])):
        pipeline = "scripted_node:ScriptedPipeline"

    sys.exit(run_node(ScriptedNode))

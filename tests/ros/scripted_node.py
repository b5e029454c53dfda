"""The real node around a pipeline that misbehaves on request, as no real model can be made to."""

import logging
import os
import sys
import time
from pathlib import Path

import numpy as np

from pc_enhance.cloud.records import coordinates, measured, with_generated
from pc_enhance.errors import BackendError, CloudError, WeightsError
from pc_enhance.pipelines.result import Result


class ScriptedPipeline:
    """Copies each point 1 m higher. The first point's intensity picks a fault instead.

    `model` may name a file that steers the start: it holds "wait", "broken" or anything else.
    """

    backend_name = "scripted"
    LOAD, RAISE, HANG, ABORT, REFUSE = range(-5, 0)

    def __init__(self, model="auto", **_):
        self._script = Path(model)

    def warm_up(self):
        logging.getLogger("pc_enhance.backends").warning("falling back, loudly")
        while (order := self._script.is_file() and self._script.read_text()) == "wait":
            time.sleep(0.05)
        if order == "broken":
            raise WeightsError("the weights are broken")

    def run(self, points):
        records = measured(points)
        match records["intensity"][0] if len(records) else 0:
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
        source = np.arange(len(records))
        xyz = np.stack(coordinates(records)) + np.array([[0], [0], [1]])
        merged = with_generated(records, xyz, source)
        return Result(merged, len(records), source, np.full_like(source, -1), "scripted", None, {})


if __name__ == "__main__":
    from pc_enhance.ros.executable import run_node
    from pc_enhance.ros.upsample_node import UpsampleNode

    class ScriptedNode(UpsampleNode):
        pipeline = "scripted_node:ScriptedPipeline"

    sys.exit(run_node(ScriptedNode))

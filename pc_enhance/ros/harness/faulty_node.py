"""`upsample_node` with the real model, which fails when a cloud has a field named after a fault."""

import os
import signal
import sys
import time
from typing import Any

import numpy as np

FAULTS = ("raises", "hangs", "aborts", "loses_gpu", "returns_nan")


def faulty_upsampler(**settings: Any) -> Any:
    from pc_enhance import Upsampler

    upsampler = Upsampler(**settings)
    run = upsampler.run

    def without_gpu(*_: Any, **__: Any) -> Any:
        raise RuntimeError("CUDA error: unspecified launch failure")

    def run_or_fail(points: np.ndarray, *arguments: Any, **options: Any) -> Any:
        fields = points.dtype.names or ()
        if "raises" in fields:
            raise IndexError("a fault in the model")
        if "hangs" in fields:
            time.sleep(3600)
        if "aborts" in fields:
            os.kill(os.getpid(), signal.SIGKILL)
        if "loses_gpu" in fields:  # Which lasts as long as the process.
            upsampler.run = without_gpu  # type: ignore[method-assign]
            without_gpu()
        result = run(points, *arguments, **options)
        if "returns_nan" in fields:
            result.points["x"][-1] = np.nan
        return result

    upsampler.run = run_or_fail  # type: ignore[method-assign]
    return upsampler


if __name__ == "__main__":
    from pc_enhance.ros.executable import run_node
    from pc_enhance.ros.upsample_node import UpsampleNode

    class FaultyNode(UpsampleNode):
        pipeline = f"{__spec__.name}:faulty_upsampler"

    sys.exit(run_node(FaultyNode))

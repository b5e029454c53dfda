"""A real node over DDS on loopback, from publish to receive."""

import math
import sys

import numpy as np

from pc_enhance.timing.case import Figures, Trial
from pc_enhance.timing.figures import summary


def measure(trial: Trial) -> Figures:
    from pc_enhance.ros.harness.measure import measure_node

    rate_hz, (clouds, boxes) = trial.options["rate_hz"], trial.sample
    frames = math.ceil(min(trial.runs, trial.seconds * rate_hz))
    node = "complete_node" if trial.completes else "upsample_node"
    # A frame that timed out would come back early, with no new points.
    parameters = trial.settings | {"frame_timeout": 10.0}
    parameters |= {"box_source": "topic"} if boxes else {}
    executable = (sys.executable, "-m", f"pc_enhance.ros.{node}")
    found = measure_node(clouds, frames, rate_hz, parameters, executable=executable, boxes=boxes)
    figures = summary(found.latencies_ms, found.startup_s)
    figures |= {name: getattr(found, name) for name in ("lost", "passed_through", "resident_mb")}
    # The diagnostics cover the last hundred frames.
    library_ms = float(found.status.get("model_p50_ms", "nan"))
    handling_ms = float(np.median(found.latencies_ms[-100:])) - library_ms
    return figures | {"rate_hz": rate_hz, "handling_ms": handling_ms}

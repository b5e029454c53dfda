"""Timing a case in a new process, whose memory and start-up are then the case's alone."""

import json
import math
import pickle
import signal
import subprocess
import sys
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from time import monotonic

import numpy as np

from pc_enhance.cloud.records import as_records
from pc_enhance.errors import PcEnhanceError
from pc_enhance.timing.case import Case, Figures, LeftOut, Trial


def time_case(case: Case, repeats: int, seconds: float) -> Figures:
    """At most `repeats` runs of each of its clouds, for about `seconds` in all."""
    if missing := [name for name in case.needs if not find_spec(name)]:
        raise LeftOut(f"needs {' and '.join(missing)}; docs/install.md lists the extras")
    began, sample = monotonic(), case.sample()
    runs = case.runs or repeats * max(1, len(sample.clouds))
    figures = {}
    if sample.clouds:
        figures["points"] = float(np.mean([len(as_records(cloud)) for cloud in sample.clouds]))
    with tempfile.TemporaryDirectory(prefix="pc_enhance_") as name:
        folder, settings, options = Path(name), dict(case.settings), dict(case.options)
        trial = Trial(case.completes, sample, settings, options, runs, seconds, folder)
        if prepare := getattr(import_module(f"{__package__}.timers.{case.timer}"), "prepare", None):
            prepare(trial)
        (folder / "trial").write_bytes(pickle.dumps(trial))
        _run(case.timer, folder)
        found = json.loads((folder / "figures").read_text())
    if "left_out" in found:
        raise LeftOut(found["left_out"])
    figures["case_s"] = monotonic() - began
    return figures | {k: v for k, v in found.items() if isinstance(v, str) or not math.isnan(v)}


def _run(timer: str, folder: Path) -> None:
    command = [sys.executable, "-m", str(__package__), timer, str(folder), str(monotonic())]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            process.wait()
        except KeyboardInterrupt:
            # Not killed, since it may have a node to stop.
            process.send_signal(signal.SIGINT)
            process.wait()
            raise
    if (status := process.returncode) < 0:
        raise PcEnhanceError(f"its process was ended by {signal.Signals(-status).name}")
    if status:
        lines = (folder / "log").read_text(errors="replace").strip().splitlines()
        raise PcEnhanceError(lines[-1] if lines else f"its process exited with status {status}")

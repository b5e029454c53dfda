"""`pc_enhance --help`, from the start of its process to the end."""

import subprocess
import sys
from functools import partial

from pc_enhance.timing.case import Figures, Trial
from pc_enhance.timing.figures import fastest, timed


def measure(trial: Trial) -> Figures:
    def python(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)

    figures = timed(trial, partial(python, "-m", "pc_enhance", "--help"))
    times = {name: figures[name] for name in ("runs", "median_ms", "p99_ms")}
    return times | fastest(trial, {"bare Python": partial(python, "-c", "pass")})

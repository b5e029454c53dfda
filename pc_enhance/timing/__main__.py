"""A case's own process: `python -m pc_enhance.timing TIMER FOLDER STARTED`."""

import json
import pickle
import sys
from importlib import import_module
from pathlib import Path

from pc_enhance.errors import PcEnhanceError
from pc_enhance.timing.case import LeftOut


def main(timer: str, folder: str, started: str) -> None:
    trial = pickle.loads(Path(folder, "trial").read_bytes())
    trial.started = float(started)
    try:
        figures = import_module(f"pc_enhance.timing.timers.{timer}").measure(trial)
    except LeftOut as why:
        figures = {"left_out": str(why)}
    except PcEnhanceError as error:
        sys.exit(str(error))
    Path(folder, "figures").write_text(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Timing one case after another."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from pc_enhance.cloud.records import as_records, xyz_of
from pc_enhance.errors import PcEnhanceError
from pc_enhance.evaluation.yardstick import yardstick_ms
from pc_enhance.io.files import read_points
from pc_enhance.timing.case import Case, Figures, LeftOut
from pc_enhance.timing.process import time_case

_log = logging.getLogger(__name__)
#: By timer. A node's frames come at its sensor's rate, a large batch's first steps wait for
#: fresh memory, and a file's runs are short and many.
_SECONDS = {"node": 1.5, "training": 2.5, "files": 0.2, "bags": 0.3}
_OTHER_SECONDS = 0.8


@dataclass
class Run:
    rows: dict[str, Figures] = field(default_factory=dict)
    #: The cause, by the case's name.
    left_out: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    yardstick_ms: float | None = None


def time_cases(
    cases: Sequence[Case], repeats: int, seconds: float | None, yardstick: Path | None
) -> Run:
    """With no `seconds`, each case has its usual time. A case that fails does not stop the rest."""
    run, yardsticks = Run(), {}
    scan = xyz_of(as_records(read_points(yardstick))) if yardstick else None
    with logging_redirect_tqdm(), tqdm(cases, unit="case", leave=False, disable=None) as bar:
        for case in bar:
            bar.set_postfix_str(case.name)
            if scan is not None and case.feature not in yardsticks:
                yardsticks[case.feature] = yardstick_ms(scan, 9)
            usual = math.inf if case.runs else _SECONDS.get(case.timer, _OTHER_SECONDS)
            try:
                run.rows[case.name] = time_case(case, repeats, seconds or usual)
            except LeftOut as why:
                run.left_out[case.name] = str(why)
            except PcEnhanceError as error:
                _log.error("%s: %s", case.name, error)
                run.failed[case.name] = str(error)
    run.yardstick_ms = float(np.median([*yardsticks.values()])) if yardsticks else None
    return run

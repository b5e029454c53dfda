"""The verdict on each completion. A phantom car is worse than a missing one."""

import math

import numpy as np

from pc_enhance.pipelines.vehicles.evidence import Evidence
from pc_enhance.pipelines.vehicles.selection import holds_centre

_FEWEST_RETURNS = 5
_MOST_SEEN_THROUGH = 0.35
#: The worse a fitted box's completion fits, the more of its width must be in view.
_LEAST_IN_VIEW, _IN_VIEW_PER_M = 0.55, 2.0
#: A car's misfit is about 0.06 m and a hedge's 0.18 m. It counts missing every return as this much.
_MOST_MISFIT_M, _MISSING_M = 0.085, 0.2
_MOST_FITTED_MISFIT_M = 0.095
#: The benefit of the doubt, for a median of one return.
_BENEFIT_M = 0.4


def verdicts(
    evidence: np.ndarray, boxes: np.ndarray, fitted: bool, check: bool
) -> list[str | None]:
    """Why each is rejected, or None. `evidence` has a row for each of the `boxes`."""
    rows = [Evidence(*figures) for figures in evidence.tolist()]
    reasons = [
        "too few points"
        if row.returns < _FEWEST_RETURNS
        else (why_rejected(row, fitted) if check else None)
        for row in rows
    ]
    # Of two boxes on one vehicle, the one that holds more of it stays.
    holds, taken = holds_centre(boxes), np.zeros(len(boxes), bool)
    for number in np.argsort([-row.returns for row in rows], kind="stable"):
        if reasons[number] is None and (taken & (holds[number] | holds[:, number])).any():
            reasons[number] = "overlaps another box"
        taken[number] = reasons[number] is None
    return reasons


def why_rejected(evidence: Evidence, fitted: bool) -> str | None:
    """A detector vouches for its box; a `fitted` box has only the returns to speak for it."""
    misfit = evidence.residual + 2 * evidence.roughness + _MISSING_M * (1 - evidence.fitting)
    allowed = _MOST_MISFIT_M + _BENEFIT_M / math.sqrt(evidence.returns)
    if evidence.seen_through > _MOST_SEEN_THROUGH:
        return "fills seen-through space"
    if misfit > (_MOST_FITTED_MISFIT_M if fitted else allowed):
        return "misses the measured points"
    if fitted and evidence.in_view < _LEAST_IN_VIEW + _IN_VIEW_PER_M * misfit:
        return "too little of it is seen"
    return None

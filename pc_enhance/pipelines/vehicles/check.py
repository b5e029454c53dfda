"""The verdict on each completion. A phantom car is worse than a missing one."""

import math

import numpy as np

from pc_enhance.pipelines.vehicles.evidence import Evidence
from pc_enhance.pipelines.vehicles.selection import holds_centre

_FEWEST_RETURNS = 5
_MOST_SEEN_THROUGH = 0.35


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


def doubt(evidence: Evidence) -> float:
    return float(evidence.residual + evidence.roughness + 0.2 * (1 - evidence.fitting))


def why_rejected(evidence: Evidence, fitted: bool) -> str | None:
    """A detector vouches for its box; a `fitted` box has only the returns to speak for it."""
    if evidence.seen_through > _MOST_SEEN_THROUGH:
        return "fills seen-through space"
    if doubt(evidence) > (0.1 if fitted else 0.12 + 0.4 / math.sqrt(evidence.returns)):
        return "misses the measured points"
    if fitted and evidence.in_view < 0.7:
        return "too little of it is seen"
    return None

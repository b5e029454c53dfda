"""Whether adapted weights are better than those that they started from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pc_enhance.evaluation.baselines import Method, between_beams
from pc_enhance.evaluation.beam_metrics import GHOST_NOISE_PERCENT, LEAST_LEAD, Judge, figures
from pc_enhance.evaluation.cases import Case
from pc_enhance.evaluation.comparison import Figures, compare, mean_figures
from pc_enhance.evaluation.full_scan import FullScan, testable_ratio
from pc_enhance.models.pufm.lidar import LidarNet
from pc_enhance.models.pufm.lidar_graph import LidarGraph

LEAST_AGREEMENT = 0.995


class Verdict(NamedTuple):
    beams: int
    #: The ratio at which beams were withheld, and the figures there.
    ratio: int
    before: Figures
    after: Figures
    #: On whole scans: the F-score of the new weights' points against the old weights'.
    agreement: float

    @property
    def objection(self) -> str | None:
        """Why the new weights are not kept."""
        if not self.after["f_score"] >= self.before["f_score"] + LEAST_LEAD:
            return f"their F-score is not higher by {LEAST_LEAD} or more"
        if self.after["ghost_percent"] > self.before["ghost_percent"] + GHOST_NOISE_PERCENT:
            return "they make more ghosts"
        if self.agreement < LEAST_AGREEMENT:
            return "they change too many points on whole scans, where nothing can check them"
        return None


def judge(old: LidarNet, new: LidarNet, scans: Sequence[FullScan], ratio: int) -> Verdict:
    """`ratio` is the one that will be run."""
    beams = min(scan.beams for scan in scans)
    withheld_at = testable_ratio(beams, ratio)
    methods = {"old": _method(old, withheld_at), "new": _method(new, withheld_at)}
    cases = (Case.of(str(number), scan, withheld_at) for number, scan in enumerate(scans))
    before, after = map(mean_figures, compare(methods, cases).values())

    run_old, run_new, agreements = _method(old, ratio), _method(new, ratio), []
    for scan in scans:
        given, theirs = np.split(run_old(scan.records), [len(scan.records)])
        judged = Judge(given, theirs, scan.spacing)(run_new(scan.records))
        agreements.append(figures(judged.counts)["f_score"])
    return Verdict(beams, withheld_at, before, after, float(np.mean(agreements)))


def _method(net: LidarNet, ratio: int) -> Method:
    return between_beams(LidarGraph(net, ratio, 1), ratio)

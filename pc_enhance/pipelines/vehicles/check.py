"""The verdict on a completion. A phantom car is worse than a missing one."""

from pc_enhance.pipelines.vehicles.evidence import Evidence

FEWEST_RETURNS = 5


def why_rejected(evidence: Evidence, fitted: bool) -> str | None:
    if evidence.fitting < 0.5:
        return "misses the measured points"
    if evidence.seen_through > 0.3:
        return "fills seen-through space"
    return None

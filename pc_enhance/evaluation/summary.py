"""What a study shows, in words, tables and JSON."""

from typing import NamedTuple

from pc_enhance.evaluation.beam_metrics import GHOST_NOISE_PERCENT, LEAST_LEAD
from pc_enhance.evaluation.study import Study
from pc_enhance.evaluation.tables import Table, text_of


class Conclusion(NamedTuple):
    beats_baselines: bool
    headline: str
    remarks: list[str]


def conclude(study: Study) -> Conclusion:
    model, rival, scores = study.model, study.rival, study.scores
    ours, theirs = study.means[model], study.means[rival]
    if study.counts:
        figure, name, best, cases = "f_score", "F-score", "highest", "scans"
        beats, opponent = ours[figure] > theirs[figure] + LEAST_LEAD, "interpolation"
    else:
        figure, name, best, cases = "cd_e3", "CD", "lowest", "shapes"
        beats, opponent = ours[figure] < theirs[figure] * (1 - LEAST_LEAD), "the baselines"
    too_close = (
        ", too close to call" if not beats and study.merit(ours) > study.merit(theirs) else ""
    )
    headline = (
        f"{model} {'beats' if beats else 'does not beat'} {opponent} on this data: its {name} is "
        f"{text_of(figure, ours[figure])}, against {text_of(figure, theirs[figure])}{too_close}."
    )
    wins = sum(
        max(scores, key=lambda method: study.merit(scores[method][case])) == model
        for case in scores[model]
    )
    remarks = [f"The best baseline is {rival}."]
    remarks += [f"{model} has the {best} {name} on {wins} of {len(scores[model])} {cases}."]
    remarks += _drawbacks(study)
    if study.in_use_ms is not None:
        remarks.append(f"A whole scan takes {study.in_use_ms:.0f} ms here, with no point budget.")
    if study.left_out:
        remarks.append(f"Frames that could not be used: {len(study.left_out)}.")
    return Conclusion(beats, headline, remarks)


def _drawbacks(study: Study) -> list[str]:
    ours, theirs, found = study.means[study.model], study.means[study.rival], []
    if ours.get("cd_over_input", 0) >= 1:
        found.append("Its output is no closer to the truth than its input was.")
    if ours.get("ghost_percent", 0) > theirs.get("ghost_percent", 0) + GHOST_NOISE_PERCENT:
        found.append(
            f"It makes more ghosts than the best baseline: {ours['ghost_percent']:.2f}% of its new "
            f"points, against {theirs['ghost_percent']:.2f}%."
        )
    by_range = study.by_range
    behind = [
        band
        for band, row in by_range.get(study.model, {}).items()
        if any(bands[band]["f_score"] > row["f_score"] + LEAST_LEAD for bands in by_range.values())
    ]
    if behind:
        found.append(f"A baseline has the higher F-score at these ranges: {', '.join(behind)}.")
    return found


def range_table(study: Study) -> Table | None:
    """The model beside the best baseline."""
    by_range = study.by_range
    if not by_range.get(study.model):
        return None
    ours, theirs = by_range[study.model], by_range[study.rival]
    header = ["range", "withheld returns", "F-score", "baseline's", "ghosts, %", "baseline's"]
    rows = [
        [band, f"{row['withheld']:,}"]
        + [
            text_of(f, side[f])
            for f in ("f_score", "ghost_percent")
            for side in (row, theirs[band])
        ]
        for band, row in ours.items()
    ]
    return Table(header, rows)


def as_json(study: Study) -> dict[str, object]:
    conclusion = conclude(study)
    return {
        "model": study.model,
        "ratio": study.ratio,
        "procedure": study.procedure,
        "best_baseline": study.rival,
        **conclusion._asdict(),
        "whole_scan_ms": study.in_use_ms,
        "mean": study.means,
        "by_range": study.by_range,
        "scans": study.scores,
        "left_out": study.left_out,
    }

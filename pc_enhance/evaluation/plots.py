"""The report's plots and views."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pc_enhance.cloud.records import measured, xyz_of
from pc_enhance.evaluation.camera import Camera
from pc_enhance.evaluation.cases import Case
from pc_enhance.evaluation.picture import Layer, Panel, before_after, draw
from pc_enhance.evaluation.study import Example, Study
from pc_enhance.evaluation.tables import title_of

HIT, MISS, GHOST = "#38bdf8", "#fbbf24", "#ff2d55"
_MODEL, _BASELINES = "#0b62d6", ("#9aa3ad", "#d9822b", "#2f9e6b", "#9a5bc4")


def plot_by_range(study: Study) -> Figure:
    return _lines(study, study.by_range, ("f_score", "ghost_percent"), "distance from the sensor")


def plot_by_frame(study: Study) -> Figure:
    shown = ("f_score", "ghost_percent") if study.counts else ("cd_e3", "hd_e3")
    numbered = {m: dict(enumerate(rows.values(), 1)) for m, rows in study.scores.items()}
    figure = _lines(study, numbered, shown, "frame, in the order scored")
    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _lines(study: Study, series: dict, shown: tuple[str, str], across: str) -> Figure:
    figure = Figure((11, 3.9), 150)
    # By hand, because Ubuntu 22.04's matplotlib makes no room for a figure's legend.
    figure.subplots_adjust(0.06, 0.13, 0.99, 0.89, 0.16)
    for place, name in enumerate(shown, 1):
        axes: Axes = figure.add_subplot(1, 2, place, xlabel=across, ylabel=title_of(name))
        for (method, rows), colour in zip(series.items(), cycle(_BASELINES)):
            colour, width = (_MODEL, 2.6) if method == study.model else (colour, 1.2)
            values = [row[name] for row in rows.values()]
            axes.plot(list(rows), values, "o-", color=colour, lw=width, ms=2 * width, label=method)
        axes.set_ylim(0, 1 if name == "f_score" else None)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.legend(handles=list(axes.lines), loc="upper center", ncol=5, frameon=False)
    return figure


def views(study: Study, example: Example) -> Iterator[tuple[str, Figure]]:
    """Each with its kind: "use", "truth", "judged" or "shape"."""
    case, outputs = example
    given = xyz_of(measured(case.given))
    if not isinstance(case, Case):
        camera = Camera.facing(case.dense)
        yield "shape", draw(before_after(given, outputs[study.model][len(given) :], camera), camera)
        return
    camera = Camera.facing(np.vstack([given, case.withheld]))
    if case.whole is not None:
        whole, new = np.split(study.in_use[case.name], [len(case.whole)])
        yield "use", draw(before_after(whole, new, camera), camera)
    truth = [Layer(case.withheld, HIT), Layer(given)]
    yield "truth", draw([("given", [Layer(given)]), ("with the withheld beams", truth)], camera)

    def judged(method: str) -> Panel:
        new, hit, ghost, _ = case.judge(outputs[method])
        layers = [Layer(new[hit], HIT), Layer(new[~hit & ~ghost], MISS)]
        title = f"{method}: F-score {study.scores[method][case.name]['f_score']:.3f}"
        return title, [*layers, Layer(new[ghost], GHOST, 5), Layer(given)]

    yield "judged", draw([judged(study.rival), judged(study.model)], camera)

"""One model beside the baselines: all that the table, the JSON and the report are made from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple

import numpy as np

from pc_enhance.evaluation.baselines import Method
from pc_enhance.evaluation.beam_metrics import BAND_NAMES, figures
from pc_enhance.evaluation.cases import Case
from pc_enhance.evaluation.comparison import Figures, mean_figures
from pc_enhance.evaluation.shapes import Shape

#: A band of range with fewer withheld returns than this is left out: its figures are chance.
_FEWEST_RETURNS = 200


class Example(NamedTuple):
    case: Case | Shape
    outputs: dict[str, np.ndarray]


@dataclass
class Study:
    model: str
    ratio: int
    #: What was withheld from what, as sentences.
    procedure: str
    #: By method and then by case.
    scores: dict[str, dict[str, Figures]] = field(default_factory=lambda: defaultdict(dict))
    #: By method: the sum of `Judged.counts`. Empty for shapes.
    counts: dict[str, np.ndarray] = field(default_factory=dict)
    #: The "first" case, and the model's "worst".
    examples: dict[str, Example] = field(default_factory=dict)
    #: The model's output on the examples' whole scans, by name; and its time there.
    in_use: dict[str, np.ndarray] = field(default_factory=dict)
    in_use_ms: float | None = None
    left_out: list[str] = field(default_factory=list)

    def run(self, methods: Mapping[str, Method], cases: Iterable[Case | Shape]) -> None:
        for case in cases:
            outputs = {name: self._try(name, method, case) for name, method in methods.items()}
            example = Example(case, outputs)
            self.examples.setdefault("first", example)
            worst = self.examples.setdefault("worst", example).case
            ours = self.scores[self.model]
            if self.merit(ours[case.name]) < self.merit(ours[worst.name]):
                self.examples["worst"] = example

    def _try(self, name: str, method: Method, case: Case | Shape) -> np.ndarray:
        if not self.examples:
            method(case.given)  # The first call compiles and allocates.
        started = perf_counter()
        output = method(case.given)
        time = {"ms": 1e3 * (perf_counter() - started)}
        if isinstance(case, Case):
            counts = case.judge(output).counts
            self.counts[name] = self.counts.get(name, 0) + counts
            self.scores[name][case.name] = figures(counts) | time
        else:
            self.scores[name][case.name] = case.score(output) | time
        return output

    @staticmethod
    def merit(row: Figures) -> float:
        return row["f_score"] if "f_score" in row else -row["cd_e3"]

    @property
    def means(self) -> dict[str, Figures]:
        return {method: mean_figures(by_case) for method, by_case in self.scores.items()}

    @property
    def rival(self) -> str:
        """The best baseline."""
        means = self.means
        return max((m for m in means if m != self.model), key=lambda m: self.merit(means[m]))

    @property
    def by_range(self) -> dict[str, dict[str, Figures]]:
        """By method and then by band, over the points of all scans together."""
        return {
            method: {
                name: figures(band) | {"withheld": int(band[0])}
                for name, band in zip(BAND_NAMES, counts.T, strict=True)
                if band[0] >= _FEWEST_RETURNS
            }
            for method, counts in self.counts.items()
        }

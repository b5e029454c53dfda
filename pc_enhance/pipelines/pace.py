"""Learning what a piece of work costs, so as to do as much of it as a deadline allows."""

import math
from collections import deque

_REMEMBERED = 100
#: Plans allow for this quantile of recent costs, up to `_STALL` times their median.
_QUANTILE, _STALL, _MARGIN = 0.97, 1.4, 1.05
_LONGEST_WAIT = 128


class Pace:
    """The recent cost of work that comes in units, such as columns or vehicles.

        count = pace.affordable(len(jobs), watch.left_ms())
        ...  # the first `count` jobs
        pace.record(count, milliseconds)

    `overhead` is the cost of starting at all, in units. Less than `fewest` is not worth starting.
    """

    def __init__(self, overhead: float = 0, fewest: int = 1) -> None:
        self._overhead, self._fewest = overhead, fewest
        self._rates: deque[float] = deque(maxlen=_REMEMBERED)
        self._refusals, self._wait = 0, 1

    def record(self, units: float, milliseconds: float) -> None:
        if units:
            self._rates.append(milliseconds / (units + self._overhead))

    def cost_ms(self, units: float) -> float:
        """What that much seldom exceeds; 0 until something is recorded."""
        return self._rate() * (units + self._overhead)

    def affordable(self, wanted: int, left_ms: float) -> int:
        """How many of `wanted` units fit; 0 if too few do. Call it once for each frame."""
        fewest = min(self._fewest, wanted)
        if left_ms == math.inf:
            return wanted
        if left_ms <= 0:
            return 0
        if not self._rates:
            return fewest
        if (count := min(wanted, int(left_ms / self._rate() - self._overhead))) >= fewest:
            self._refusals, self._wait = 0, 1
            return count
        # Work that is never done is never found to have become cheaper: try, ever more seldom.
        self._refusals += 1
        if self._refusals <= self._wait:
            return 0
        self._refusals, self._wait = 0, min(4 * self._wait, _LONGEST_WAIT)
        self._rates.clear()
        return fewest

    def _rate(self) -> float:
        if not self._rates:
            return 0
        rates = sorted(self._rates)
        slow, usual = rates[int(_QUANTILE * len(rates))], rates[(len(rates) - 1) // 2]
        return max(_MARGIN * min(slow, _STALL * usual), 1e-9)

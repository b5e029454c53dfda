"""Learning what a piece of work costs, so as to do as much of it as a deadline allows."""

import math
import sys
from collections import deque
from collections.abc import Callable
from statistics import median_low
from time import perf_counter
from typing import TypeVar

from pc_enhance.pipelines.stopwatch import Stopwatch

T = TypeVar("T")

_REMEMBERED = 100
#: Plans allow for the median of recent costs and `_SPREADS` times the way to their upper quartile,
#: up to `_STALL` times the median.
_SPREADS, _STALL, _MARGIN = 2, 1.4, 1.1
#: Beyond this share of the work, the slowest recent cost is allowed for, up to `_STALL` too.
_ESSENTIAL = 0.3
_FEW, _USUAL_SPREAD = 10, 0.02
_LONGEST_WAIT = 128
#: Work on a whole cloud costs about this many points' worth, however few it has.
CLOUD_OVERHEAD = 20_000


class OutOfTime(Exception):
    def __init__(self) -> None:
        super().__init__("no time left before the deadline: allow more, or give it fewer points")


class Pace:
    """The recent cost of work that comes in units, such as columns or vehicles.

        done = pace.within(watch, len(jobs), lambda count: do(jobs[:count]))

    `overhead` is the cost of starting at all, in units. Less than `fewest` is not worth starting.
    Part of the work is done in multiples of `grain`, where what lies between would be padded.
    """

    def __init__(self, overhead: float = 0, fewest: int = 1, grain: int = 1) -> None:
        self.overhead, self._fewest, self.grain = overhead, fewest, grain
        self._rates: deque[float] = deque(maxlen=_REMEMBERED)
        self._records, self._refusals, self._wait = 0, 0, 1

    def within(self, watch: Stopwatch, wanted: int, work: Callable[[int], T]) -> T:
        """`work` of as many of `wanted` units as fit before the deadline; or raises OutOfTime."""
        count = self.affordable(wanted, watch.left_ms())
        if not count:
            raise OutOfTime
        is_trial = not self._rates
        done = self._timed(work, count)
        if is_trial and (more := self._fitting(wanted, watch.left_ms())) > count:
            return self._timed(work, more)
        return done

    def _timed(self, work: Callable[[int], T], count: int) -> T:
        start = perf_counter()
        done = work(count)
        self.record(count, 1e3 * (perf_counter() - start))
        return done

    def record(self, units: float, milliseconds: float) -> None:
        if not units:
            return
        self._records += 1
        if self._records == 2:  # The first paid for loading and compiling.
            self._rates.clear()
        self._rates.append(milliseconds / (units + self.overhead))

    def cost_ms(self, units: float) -> float:
        """What that much seldom exceeds; 0 until something is recorded."""
        return self._rate() * (units + self.overhead)

    def affordable(self, wanted: int, left_ms: float) -> int:
        """How many of `wanted` units fit; 0 if too few do. Call it once for each frame."""
        fewest = min(self._fewest, wanted)
        if left_ms == math.inf:
            return wanted
        if left_ms <= 0:
            return 0
        if not self._rates:
            return fewest
        if (count := self._fitting(wanted, left_ms)) >= fewest:
            self._refusals, self._wait = 0, 1
            return count
        # Work that is never done is never found to have become cheaper: try, ever more seldom.
        self._refusals += 1
        if self._refusals <= self._wait:
            return 0
        self._refusals, self._wait = 0, min(4 * self._wait, _LONGEST_WAIT)
        self._rates.clear()
        return fewest

    def _fitting(self, wanted: int, left_ms: float) -> int:
        units = left_ms / self._rate() - self.overhead
        # A late frame loses all its work, and what comes last matters least.
        essential = max(_ESSENTIAL * wanted + self.grain, self._fewest)
        units = min(units, max(left_ms / self._slowest_rate() - self.overhead, essential))
        return wanted if units >= wanted else int(units // self.grain) * self.grain

    def _slowest_rate(self) -> float:
        return max(_MARGIN * min(max(self._rates), _STALL * median_low(self._rates)), 1e-9)

    def _rate(self) -> float:
        if not self._rates:
            return 0
        rates = sorted(self._rates)
        usual, upper = (rates[quarters * (len(rates) - 1) // 4] for quarters in (2, 3))
        # A few costs say little about their spread.
        trust = len(rates) / (len(rates) + _FEW)
        slow = usual + _SPREADS * (trust * (upper - usual) + (1 - trust) * _USUAL_SPREAD * usual)
        # Two slow frames in a row are a change, which the quantiles would be late to show.
        lately = min(self._rates[-1], self._rates[-min(2, len(rates))])
        return max(_MARGIN * max(min(slow, _STALL * usual), lately), 1e-9)


class WholePace(Pace):
    """The same for work on a cloud's points that is done whole or not at all."""

    def __init__(self) -> None:
        super().__init__(CLOUD_OVERHEAD, fewest=sys.maxsize)

    def run(self, watch: Stopwatch, points: int, work: Callable[[], T]) -> T:
        # Frames without a deadline may go about it more slowly, so they teach nothing.
        return self.within(watch, points, lambda _: work()) if watch.has_deadline else work()

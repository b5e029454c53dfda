"""Timing a pipeline's stages, against a deadline if there is one."""

import math
from numbers import Real
from time import perf_counter

from pc_enhance.errors import ConfigError


class Stopwatch:
    def __init__(self, deadline_ms: float | None = None) -> None:
        """The deadline counts from now. One of 0 or less has passed."""
        if deadline_ms is not None and (
            not isinstance(deadline_ms, Real) or math.isnan(deadline_ms)
        ):
            raise ConfigError(f"deadline_ms: must be a number or None, not {deadline_ms!r}")
        self.deadline_ms = math.inf if deadline_ms is None else float(deadline_ms)
        self._start = self._last = perf_counter()
        #: Kept back from the deadline, for what must follow the work.
        self.reserved_ms = 0.0
        self._laps: dict[str, float] = {}

    def lap(self, name: str) -> float:
        """Count the milliseconds since the last lap under `name`, and return them."""
        now = perf_counter()
        elapsed, self._last = 1e3 * (now - self._last), now
        self._laps[name] = self._laps.get(name, 0.0) + elapsed
        return elapsed

    @property
    def has_deadline(self) -> bool:
        return self.deadline_ms < math.inf

    def left_ms(self) -> float:
        """Infinite without a deadline."""
        return self.deadline_ms - self.reserved_ms - 1e3 * (perf_counter() - self._start)

    def timings(self) -> dict[str, float]:
        """Milliseconds by lap, and the "total"."""
        return {**self._laps, "total": 1e3 * (perf_counter() - self._start)}

"""Timing a pipeline's stages."""

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self._start = self._last = perf_counter()
        self._laps: dict[str, float] = {}

    def lap(self, name: str) -> None:
        now = perf_counter()
        self._laps[name] = self._laps.get(name, 0.0) + 1e3 * (now - self._last)
        self._last = now

    def timings(self) -> dict[str, float]:
        """Milliseconds by lap, and the "total"."""
        return {**self._laps, "total": 1e3 * (perf_counter() - self._start)}

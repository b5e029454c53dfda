"""Noticing that time has jumped back, as when a bag loops."""

import math
import time
from collections.abc import Callable

#: In seconds. Less is mere disorder.
TIME_JUMP = 0.25
#: In seconds of real time: the topics of a bag jump within this of each other.
_SAME_JUMP = 1.0


class Timeline:
    """Watches the stamps of one topic, which needs no /clock, and calls `clear` at a jump."""

    def __init__(self, clear: Callable[[], None]) -> None:
        self._clear = clear
        self._last: dict[str, float] = {}
        self._jumped = -math.inf

    def note(self, stamp: float, source: str = "") -> None:
        """Sources on one topic, such as TF's frames, may lag each other."""
        if stamp < self._last.get(source, stamp) - TIME_JUMP:
            self._jumped = time.monotonic()
            self._restart()
        self._last[source] = stamp

    def follow(self) -> None:
        """Another topic has jumped. If this one did so first, what it has heard since is kept."""
        if time.monotonic() > self._jumped + _SAME_JUMP:
            self._restart()

    def _restart(self) -> None:
        self._last.clear()
        self._clear()

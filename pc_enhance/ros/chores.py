"""Regular work that can wait a moment."""

import time
from collections.abc import Callable


class Chores:
    """Keeps a node's housekeeping from taking a core while the model races a deadline."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._since: dict[Callable[[], None], float] = {}

    def add(self, chore: Callable[[], None]) -> None:
        self._since.setdefault(chore, time.monotonic())

    def run(self, is_hurried: bool) -> None:
        """All of them; or in a hurry, those that have waited for `patience` seconds."""
        for chore, since in list(self._since.items()):
            if not is_hurried or time.monotonic() - since >= self._patience:
                del self._since[chore]
                chore()

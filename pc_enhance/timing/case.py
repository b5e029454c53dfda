"""One row of the speed table, before it is timed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pc_enhance

#: A row's figures by name, as in the JSON.
Figures = dict[str, Any]


class Sample(NamedTuple):
    clouds: list[Any]
    #: For each cloud, its vehicles' boxes (M, 7).
    boxes: list[Any] | None = None


@dataclass(frozen=True)
class Case:
    feature: str
    interface: str
    #: Cases that share everything else form a series, whose growth is checked.
    size: str
    #: What sets it apart within the feature, such as its input or format.
    variant: str
    #: A module of `timers`.
    timer: str
    sample: Callable[[], Sample] = lambda: Sample([])
    #: The pipeline's settings, and the timer's.
    settings: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Python packages, beyond the required ones.
    needs: tuple[str, ...] = ()
    #: A count that a target names, in place of the usual limits.
    runs: int | None = None
    title: str | None = None

    @property
    def name(self) -> str:
        parts = self.feature, self.variant, self.interface, self.size
        return self.title or ", ".join(filter(None, parts))

    @property
    def completes(self) -> bool:
        return self.feature in ("vehicle", "proposer")


@dataclass
class Trial:
    """What a case's process is given."""

    completes: bool
    sample: Sample
    settings: dict[str, Any]
    options: dict[str, Any]
    #: It stops at whichever of these comes first.
    runs: int
    seconds: float
    #: For its files. It is removed afterwards.
    folder: Path
    #: When the process was started, on the monotonic clock.
    started: float = 0.0

    @property
    def pipeline(self) -> Any:
        return pc_enhance.Completer if self.completes else pc_enhance.Upsampler


class LeftOut(Exception):
    """This installation cannot run the case."""

"""The speed targets for two CPU cores, and how far each row is from them."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from pc_enhance.timing.case import Figures


class Target(NamedTuple):
    #: Patterns for the names of the rows that it holds for.
    rows: tuple[str, ...]
    figure: str
    most: float
    #: What the figure is divided by: the yardstick, the peer, or the same figure at the usual size.
    per: str | None = None


_LIDAR_30K = ("lidar, api, usual", "lidar, KITTI 16 beams, api, real")
_LIDAR_NODE = ("lidar, node, usual", "lidar, KITTI 16 beams, node, real")
_BINARY_JOBS = (
    *("lidar, command, [ul]*", "vehicle, command, [ul]*", "proposer, command, [ul]*"),
    *("files, upsample [pn]*", "bags, upsample *, [ul]*"),
)
TARGETS = (
    Target(_LIDAR_30K, "median_ms", 0.8, "yardstick"),
    Target(_LIDAR_NODE, "median_ms", 1.1, "yardstick"),
    Target(_LIDAR_NODE, "handling_ms", 0.15, "yardstick"),
    Target(_LIDAR_NODE, "lost", 0),
    Target(_LIDAR_NODE, "startup_s", 5),
    Target(_LIDAR_NODE, "resident_mb", 1000),
    Target(("*, deadline, api, real",), "late_or_thin_percent", 1),
    Target(("surface, api, small",), "median_ms", 1, "yardstick"),
    Target(("surface, api, large",), "resident_mb", 2000),
    Target(
        ("*, live, *", "surface, *node, *", "lidar, node, large"), "median_ms", 1.5, "yardstick"
    ),
    Target(("vehicle, api, usual", "vehicle, KITTI, api, real"), "median_ms", 1, "yardstick"),
    Target(("proposer, api, usual", "proposer, KITTI, api, *"), "proposer_ms", 0.5, "yardstick"),
    Target(_BINARY_JOBS, "io_percent", 20),
    Target(("bags, upsample *, large",), "mean_ms", 1.25, "usual"),
    Target(("bags, *, large",), "resident_mb", 1.05, "usual"),
    Target(("help, *",), "median_ms", 300),
    Target(("files, *, api, [ul]*", "bags, *, api, [ul]*"), "median_ms", 1, "peer"),
    # Linear growth, with room for caches that a large input overflows.
    Target(("*, large",), "ms_per_unit", 1.25, "usual"),
)


class Gap(NamedTuple):
    row: str
    figure: str
    value: float
    most: float

    @property
    def factor(self) -> float:
        """Over 1 where the target is missed. Against a limit of none, each one counts."""
        return self.value / self.most if self.most else self.value + (self.value > 0)


def gaps(rows: Mapping[str, Figures], yardstick_ms: float | None) -> list[Gap]:
    """Worst first. A target whose figures this run lacks is not among them."""
    found = (gap for target in TARGETS for gap in _against(target, rows, yardstick_ms))
    return sorted(found, key=lambda gap: -gap.factor)


def _against(target: Target, rows: Mapping[str, Figures], yardstick: float | None) -> Iterator[Gap]:
    for name, row in rows.items():
        if not any(fnmatchcase(name, pattern) for pattern in target.rows):
            continue
        usual = rows.get(f"{name.rpartition(', ')[0]}, usual", {})
        divisor = {
            None: 1,
            "yardstick": yardstick,
            "peer": row.get("peer_ms"),
            "usual": _figure(usual, target.figure),
        }[target.per]
        if divisor and (value := _figure(row, target.figure)) is not None:
            figure = f"{target.figure} / {target.per}" if target.per else target.figure
            yield Gap(name, figure, value / divisor, target.most)


def _figure(row: Figures, name: str) -> float | None:
    if name == "ms_per_unit" and "median_ms" in row:
        return row["median_ms"] / (row.get("work") or row["points"])
    return row.get(name)

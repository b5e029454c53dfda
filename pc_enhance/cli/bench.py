"""Time the model, array in to array out, beside plain interpolation.

Times are also given in yardsticks, which vary less between machines: see docs/benchmarks.md.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pc_enhance.cli.options import add_columns, add_json, add_settings, settings_from
from pc_enhance.cli.report import print_table, save_json
from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import CloudError, ConfigError

if TYPE_CHECKING:
    import numpy as np

_SETTINGS = ("model", "ratio", "backend", "precision", "steps", "budget")
_NODE_FRAMES = 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        type=Path,
        nargs="*",
        metavar="PATH",
        help="Scans, or folders of them. Default: simulated sensors of 16 to 128 beams.",
    )
    parser.add_argument("--repeats", type=int, default=30, help="Runs of each scan. Default: 30.")
    parser.add_argument(
        "--node",
        action="store_true",
        help=f"Also send the first PATH through the node, {_NODE_FRAMES} times at 10 Hz.",
    )
    parser.add_argument(
        "--yardstick",
        type=Path,
        metavar="FILE",
        help="KITTI's object scan 000019. Default: the one under PC_ENHANCE_DATA, if set.",
    )
    add_settings(parser, UpsampleConfig, _SETTINGS)
    add_columns(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from pc_enhance.evaluation.baselines import interpolation
    from pc_enhance.evaluation.yardstick import times_ms
    from pc_enhance.pipelines.loading import lidar_ratio
    from pc_enhance.pipelines.upsampler import Upsampler

    if args.repeats < 1:
        raise ConfigError(f"--repeats must be at least 1, not {args.repeats}")
    config = settings_from(args, UpsampleConfig)
    inputs = _inputs(args.paths, args.columns)
    upsampler, baseline = Upsampler(**dict(config)), interpolation(lidar_ratio(config.ratio), 0.1)
    yardstick = _yardstick(args.yardstick)

    def times(method: Callable[[np.ndarray], object], scans: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([times_ms(partial(method, scan), args.repeats) for scan in scans])

    rows: dict[str, dict[str, float]] = {}
    for name, scans in inputs.items():
        results = [upsampler.run(scan) for scan in scans]
        if reason := next(filter(None, (result.reason for result in results)), None):
            raise CloudError(f"{name}: nothing to time: {reason}")
        rows[name] = _summary(scans, times(upsampler, scans))
        if all(result.model == "lidar" for result in results):
            rows[name]["interpolation_ms"] = float(np.median(times(baseline, scans)))
    if args.node:
        name, scans = next(iter(inputs.items()))
        rows[f"{name}, through the node"] = _through_node(scans, config)

    print(f"Back end: {upsampler.backend_name}, {upsampler.precision}.")
    print(f"Yardstick: {yardstick:.1f} ms.\n" if yardstick else "No yardstick: see --yardstick.\n")
    print_table(
        [
            "input",
            "points",
            "median, ms",
            "p99, ms",
            "yardsticks",
            "µs a point",
            "interpolation, ms",
        ],
        [_cells(name, row, yardstick) for name, row in rows.items()],
    )
    save_json(args.json, {"yardstick_ms": yardstick, "inputs": rows})


def _inputs(paths: list[Path], columns: int | None) -> dict[str, list[np.ndarray]]:
    from pc_enhance.io.files import point_files, read_points
    from pc_enhance.simulation.room import scan_room
    from pc_enhance.simulation.sensors import SENSORS

    if not paths:
        return {f"simulated {name}": [scan_room(lidar)] for name, lidar in SENSORS.items()}
    # A few scans of a folder show its times, and a drive's thousands would take hours.
    return {str(p): [read_points(file, columns) for file in point_files(p)[:10]] for p in paths}


def _yardstick(path: Path | None) -> float | None:
    from pc_enhance.cloud.records import xyz_of
    from pc_enhance.evaluation.yardstick import YARDSTICK_SCAN, yardstick_ms
    from pc_enhance.io.files import read_points

    if not path and (data := os.environ.get("PC_ENHANCE_DATA")):
        path = Path(data, YARDSTICK_SCAN)
    return yardstick_ms(xyz_of(read_points(path))) if path else None


def _through_node(scans: list[np.ndarray], config: UpsampleConfig) -> dict[str, float]:
    from pc_enhance.ros.harness.measure import measure_node

    parameters = config.model_dump(exclude_unset=True)
    found = measure_node(scans, _NODE_FRAMES, parameters=parameters)
    print(
        f"Node: {found.lost} of {found.sent} frames lost, {found.passed_through} passed through; "
        f"started in {found.startup_s:.1f} s; {found.resident_mb:.0f} MB resident with its worker."
    )
    others = ("lost", "passed_through", "startup_s", "resident_mb")
    return {
        **_summary(scans, found.latencies_ms),
        **{name: getattr(found, name) for name in others},
    }


def _summary(scans: list[np.ndarray], times: np.ndarray) -> dict[str, float]:
    import numpy as np

    median, slow = np.percentile(times, [50, 99]) if len(times) else (np.nan, np.nan)
    points = float(np.mean([len(scan) for scan in scans]))
    return {"points": points, "median_ms": float(median), "p99_ms": float(slow)}


def _cells(name: str, row: dict[str, float], yardstick: float | None) -> list[str]:
    median = row["median_ms"]
    return [
        name,
        f"{row['points']:,.0f}",
        f"{median:.1f}",
        f"{row['p99_ms']:.1f}",
        f"{median / yardstick:.2f}" if yardstick else "",
        f"{1e3 * median / row['points']:.2f}",
        f"{row['interpolation_ms']:.1f}" if "interpolation_ms" in row else "",
    ]

"""`make soak`: the real node under faults, overload, a deadline and big clouds, on loopback."""

import argparse
import os
import sys
from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import PcEnhanceError
from pc_enhance.simulation.room import room_scan

PARTS = ("endurance", "overload", "deadline", "large", "overhead")
#: A figure in words, and whether it meets its target; None if that cannot be told.
Findings = Iterator[tuple[str, bool | None]]


class Soak:
    def __init__(self, scan: np.ndarray, frames: int, timed_frames: int) -> None:
        self._scan, self._frames, self._timed = scan, frames, timed_frames

    def endurance(self) -> Findings:
        from pc_enhance.ros.harness.endurance import endure
        from pc_enhance.ros.harness.faulty_node import FAULTS

        found = endure(self._frames, FAULTS * (1 + self._frames // 5000))
        counts = ", ".join(f"{count:,} {name}" for name, count in found.counts.items())
        yield f"{counts}; {len(found.failures)} failures", not found.failures
        yield from ((failure, False) for failure in found.failures[:10])
        for name, size, growth in zip(
            ("node", "worker"), found.memory[0], found.growth, strict=True
        ):
            yield f"{name}: {size:.0f} MB, then at most {growth:+.1%}", bool(growth <= 0.05)

    def overload(self) -> Findings:
        found = self._measure(5 * self._timed, 5000 / self._usual_ms)
        median, worst = np.percentile(found.latencies_ms, [50, 100]) / self._usual_ms
        text = f"age {median:.2f} processing times of {self._usual_ms:.1f} ms, at worst {worst:.2f}"
        yield text, bool(worst < 2)
        counted = int(found.status["frames_dropped_overload"])
        yield f"{found.lost} of {found.sent} dropped, {counted} counted", counted >= found.lost

    def deadline(self) -> Findings:
        limit = self._usual_ms / 2
        found = self._measure(self._timed, self._easy_hz, then={"deadline_ms": limit})
        share = found.generated / np.median(self._usual.generated)
        in_time = found.latencies_ms <= limit
        met, both = in_time.sum() / found.sent, (in_time & (share >= 0.3)).sum() / found.sent
        yield f"{met:.1%} within {limit:.1f} ms, publish to receive", bool(met >= 0.99)
        text = f"{both:.1%} also with 30% of the usual new points; median {np.median(share):.0%}"
        yield text, bool(both >= 0.99)
        slow = np.percentile(self._usual.latencies_ms, 99) - self._usual_ms
        yield f"with no deadline, the same work took {slow:.1f} ms over its median at p99", None

    def large(self) -> Findings:
        from pc_enhance.ros.harness.measure import measure_node
        from pc_enhance.ros.harness.odd_clouds import DRIVERS, in_layout

        cloud = in_layout(room_scan(128, 2731), DRIVERS["ouster"], np.random.default_rng(0))
        # Without the deadline, a CPU would drop frames as an overload, whatever DDS does.
        options: dict[str, Any] = {"parameters": {"frame_timeout": 10}, "then": {"deadline_ms": 90}}
        found = measure_node([cloud], self._timed, 10, reliable=False, **options)
        arrived = f"{found.sent - found.lost} of {found.sent} came back"
        text = f"{cloud.nbytes / 1e6:.1f} MB at 10 Hz, best effort: {arrived}"
        yield f"{text}, {found.passed_through} with no new points", not found.lost

    def overhead(self) -> Findings:
        from pc_enhance.evaluation.yardstick import YARDSTICK_SCAN, yardstick_ms
        from pc_enhance.io.files import read_points

        # The diagnostics cover the last hundred frames.
        library = float(self._usual.status["model_p50_ms"])
        added = float(np.median(self._usual.latencies_ms[-100:])) - library
        text = f"the node and DDS add {added:.1f} ms to the library's {library:.1f} ms"
        if data := os.environ.get("PC_ENHANCE_DATA"):
            yardsticks = added / yardstick_ms(xyz_of(read_points(Path(data, YARDSTICK_SCAN))))
            yield f"{text}: {yardsticks:.3f} yardsticks", yardsticks <= 0.15
        else:
            yield f"{text}; the yardstick needs PC_ENHANCE_DATA", None

    @cached_property
    def _usual(self) -> Any:
        return self._measure(min(self._timed, 100), 5)

    @property
    def _usual_ms(self) -> float:
        return float(np.median(self._usual.latencies_ms))

    @property
    def _easy_hz(self) -> float:
        return min(10, 1000 / self._usual_ms)

    def _measure(self, frames: int, rate_hz: float, **options: Any) -> Any:
        from pc_enhance.ros.harness.measure import measure_node

        return measure_node([self._scan], frames, rate_hz, **options)


def run(options: argparse.Namespace) -> bool:
    if not find_spec("rclpy"):
        raise PcEnhanceError("rclpy is missing: source ROS 2, or on x86-64 pip install '.[ros]'")
    from pc_enhance.io.files import read_points

    scan = read_points(options.scan) if options.scan else room_scan()
    soak, passed = Soak(scan, options.frames, options.timed_frames), True
    for part in options.only or PARTS:
        for text, is_met in getattr(soak, part)():
            verdict = {True: "ok", False: "MISSED", None: ""}[is_met]
            print(f"{part:<10} {verdict:<7} {text}", flush=True)
            passed &= is_met is not False
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, help="Default: every part.")
    parser.add_argument("--frames", type=int, default=10_000, help="Of the endurance run.")
    parser.add_argument("--timed-frames", type=int, default=300, help="Of each other part.")
    parser.add_argument("--scan", type=Path, help="To time. Default: a simulated VLP-16 sweep.")
    options = parser.parse_args()
    if min(options.frames, options.timed_frames) < 10:
        parser.error("each part needs at least 10 frames")
    try:
        sys.exit(0 if run(options) else 1)
    except (PcEnhanceError, OSError) as error:
        sys.exit(f"soak: {error}")


if __name__ == "__main__":
    main()

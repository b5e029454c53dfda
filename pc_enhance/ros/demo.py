"""`make demo`: simulated scans through the real node, over DDS on loopback."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import PcEnhanceError
from pc_enhance.simulation.room import room_scan

RATE_HZ = 10.0
SCANS = 10


def run(frames: int, picture: Path) -> None:
    if not find_spec("rclpy"):
        raise PcEnhanceError("rclpy is missing: source ROS 2, or on x86-64 pip install '.[ros]'")
    from pc_enhance.evaluation.picture import save_before_after
    from pc_enhance.ros.harness.measure import measure_node

    print("Simulating a 16-beam LiDAR", flush=True)
    scans = _simulated_scans(min(frames, SCANS))
    print(f"Sending {frames} scans at {RATE_HZ:g} Hz through upsample_node", flush=True)
    result = measure_node(scans, frames, RATE_HZ)
    if result.lost == result.sent:
        raise PcEnhanceError("the node started, but then no frame came back")

    median, slow = np.percentile(result.latencies_ms, [50, 95])
    print(f"  points    {result.n_measured:,} in, {len(result.output):,} out")
    print(f"  rate      {result.rate_hz:.1f} Hz")
    print(f"  frames    {result.lost} of {result.sent} lost, {result.passed_through} unchanged")
    print(f"  latency   {median:.0f} ms median, {slow:.0f} ms p95, publish to receive")
    print(f"  start-up  {result.startup_s:.1f} s, on the {result.backend} back end")
    print(f"  memory    {result.resident_mb:.0f} MB, node and worker")

    xyz = xyz_of(result.output)
    save_before_after(xyz[: result.n_measured], xyz[result.n_measured :], picture)
    print(f"Wrote {picture}")


def _simulated_scans(count: int) -> list[np.ndarray]:
    if find_spec("embreex"):
        from pc_enhance.simulation.drive import simulated_drive

        return simulated_drive("vlp16", count)
    # Arm Linux has no Embree wheels, and the hall needs no ray caster.
    return [room_scan(seed=seed) for seed in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--picture", type=Path, default=Path("demo.png"))
    options = parser.parse_args()
    if options.frames < 1:
        parser.error("--frames must be at least 1")
    try:
        run(options.frames, options.picture)
    except (PcEnhanceError, OSError) as error:
        sys.exit(f"demo: {error}")


if __name__ == "__main__":
    main()

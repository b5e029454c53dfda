"""Builds, tests and times everything that needs a GPU. It needs no network, ROS or TensorRT."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

ROOT = Path(__file__).resolve().parents[1]
# This runs from a checkout that is not installed.
sys.path.insert(0, str(ROOT))

from pc_enhance.backends.gpu import find_gpu  # noqa: E402
from pc_enhance.backends.survey import survey  # noqa: E402
from pc_enhance.errors import BackendError  # noqa: E402
from pc_enhance.ops import native  # noqa: E402

F_SCORE_TOLERANCE = 0.005
PASSED, FAILED = "passed", "FAILED"


def call(*command: object) -> str:
    """Each step is a process of its own, since one CUDA error can spoil a process for good."""
    paths = filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONUNBUFFERED": "1",
    }
    status = subprocess.call(list(map(str, command)), cwd=ROOT, env=environment)
    return FAILED if status else PASSED


def cpp_tests(build: Path) -> str:
    native.configure(build, [torch.cuda.get_device_capability()], tests=True)
    native.cmake("--build", str(build), "--parallel", "4")
    # Run directly: ctest would count a test that finds no GPU as a success.
    outcomes = {call(build / "kernels_test")}
    if (build / "plugins_test").exists():
        outcomes |= {call(build / "plugins_test"), call(build / "plugins_test", "enqueue")}
    else:
        print("The plugins are left out: there are no TensorRT headers")
    return FAILED if FAILED in outcomes else PASSED


def sanitizer(build: Path) -> str:
    beside_nvcc = Path(native.find_nvcc() or "nvcc").with_name("compute-sanitizer")
    program = shutil.which("compute-sanitizer") or shutil.which(beside_nvcc)
    if not program or not (build / "kernels_test").exists():
        return "not run: needs compute-sanitizer, and the C++ tests built"
    for tool in ("memcheck", "racecheck", "initcheck", "synccheck"):
        command = [program, "--tool", tool, "--error-exitcode", "1", str(build / "kernels_test")]
        result = subprocess.run(command, capture_output=True, text=True)
        print(f"{tool}:\n{result.stdout[:2000]}{result.stderr[:2000]}", flush=True)
        if "Device not supported" in result.stdout + result.stderr:
            return "not run: compute-sanitizer does not support this device"
        if result.returncode:
            return FAILED
    return PASSED


def python_tests(_: Path) -> str:
    return call(sys.executable, "-m", "pytest", "-q", "--tb=short", "tests/ops", "tests/backends")


def operator_times(_: Path) -> str:
    script = ROOT / "benchmarks/point_ops.py"
    return call(sys.executable, script, "--device", "cuda", "--seconds", 0.1)


def lidar(_: Path) -> str:
    return on_each_backend(Path(__file__).resolve(), "--compare")


def shapes(_: Path) -> str:
    return on_each_backend(ROOT / "benchmarks/gpu_shapes.py")


def vehicles(_: Path) -> str:
    return on_each_backend(ROOT / "benchmarks/gpu_vehicles.py")


def on_each_backend(*script: object) -> str:
    if not (find_spec("pydantic") and find_spec("safetensors")):
        return f"{FAILED}: the models need pydantic and safetensors"
    backends = ["cuda", "tensorrt"] if find_spec("tensorrt") else ["cuda"]
    return call(sys.executable, *script, *backends)


def full_scans() -> Iterator[tuple[str, np.ndarray, float]]:
    """Scans with their degrees between beams. Every fourth beam makes 30k or 120k points."""
    from pc_enhance.simulation.room import room_scan

    for beams in (64, 256):
        yield "room", room_scan(beams, 1875), 30 / (beams - 1)
    if find_spec("trimesh") and find_spec("embreex"):
        from pc_enhance.simulation.drive import simulated_drive

        yield "street", simulated_drive("hdl64", 1, 0)[0], 0.42


def compare_with_cpu(backends: list[Any]) -> bool:
    """Print `lidar`'s times, host array to host array. Return whether the F-scores agree."""
    from pc_enhance import Upsampler
    from pc_enhance.evaluation.beam_metrics import score

    upsamplers = {"cpu float32": Upsampler(model="lidar", backend="cpu", precision="float32")}
    upsamplers |= {name: Upsampler(model="lidar", backend=name) for name in backends}
    agree = True
    for scene, scan, spacing in full_scans():
        points = np.stack([scan[field] for field in ("x", "y", "z", "intensity")], 1)
        given, withheld = points[scan["ring"] % 4 == 3], points[scan["ring"] % 4 != 3, :3]
        print(f"{scene}, {len(given):,} points")
        f_scores = []
        for name, upsampler in upsamplers.items():
            # The first runs record the CUDA graphs.
            runs = [upsampler.run(given) for _ in range(3)]
            times = []
            for _ in range(5 if name.startswith("cpu") else 50):
                start = time.perf_counter()
                result = upsampler.run(given)
                times.append(1e3 * (time.perf_counter() - start))
            quality = score(given[:, :3], result.points[:, :3], withheld, np.radians(spacing))
            f_scores.append(quality["f_score"])
            stages = ", ".join(f"{stage} {ms:.2f}" for stage, ms in result.timings.items())
            print(
                f"  {name:<12}{statistics.median(times):8.2f} ms  F {f_scores[-1]:.4f}  "
                f"{len(result.generated):,} new points  {result.reason or stages}"
            )
            agree &= all(run.model == "lidar" for run in (*runs, result))
        agree &= all(abs(f_score - f_scores[0]) <= F_SCORE_TOLERANCE for f_score in f_scores)
    return agree


STEPS: dict[str, Callable[[Path], str]] = {
    step.__name__: step
    for step in (cpp_tests, python_tests, lidar, shapes, vehicles, operator_times, sanitizer)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument(
        "--compare", nargs="+", metavar="BACKEND", help="Only compare `lidar` with the CPU's."
    )
    args = parser.parse_args()
    if args.compare:
        return 0 if compare_with_cpu(args.compare) else 1

    for name, found in survey().items():
        print(f"{name:<10} {found}")
    try:
        find_gpu()
    except BackendError as error:
        print(f"Nothing was checked: {error}", file=sys.stderr)
        return 1

    outcomes = {}
    with tempfile.TemporaryDirectory() as build:
        for name in args.steps:
            print(f"\n== {name}", flush=True)
            try:
                outcomes[name] = STEPS[name](Path(build))
            except BackendError as error:
                outcomes[name] = f"{FAILED}: {error}"
    print("", *(f"{name:<16}{outcome}" for name, outcome in outcomes.items()), sep="\n")
    return int(any(outcome.startswith(FAILED) for outcome in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())

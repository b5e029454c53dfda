"""What reading and writing add to the model's time, and how a bag job scales.

    python benchmarks/file_speed.py KITTI_FOLDER [--command complete] [--frames 40 400]

Each job is the real command in a process of its own. The model's time is that inside `run`, and
the job's is from the end of the first cloud's `run` to the exit of `main`.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter

from pc_enhance.cli.main import main
from pc_enhance.cli.report import print_table


def timed(arguments: list[str]) -> None:
    from pc_enhance import Completer, Upsampler

    model = {"upsample": Upsampler, "complete": Completer}[arguments[0]]
    run, spans = model.run, []

    def timed_run(*given: object, **options: object) -> object:
        start = perf_counter()
        result = run(*given, **options)
        spans.append((start, perf_counter()))
        return result

    model.run = timed_run
    assert main(arguments) == 0
    job, inside = perf_counter() - spans[0][1], sum(end - start for start, end in spans[1:])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps([len(spans), job, inside, peak]))


def make_inputs(kitti: Path, folder: Path, frames: int, beams: int, forms: list[str]) -> None:
    from pc_enhance.io.sources import open_source
    from pc_enhance.pipelines.thinning import thin_to

    (folder / "bin").mkdir(parents=True)
    with open_source(kitti) as source:
        for number, frame in enumerate(islice(cycle(source), frames)):
            thin_to(frame.read(), beams).tofile(folder / f"bin/{number:06}.bin")
    for form in set(forms) - {"bin"}:
        assert main(["convert", str(folder / "bin"), str(folder / form), "--format", form]) == 0


def measure(kitti: Path, scratch: Path, command: str, frames: int, beams: int, forms: list[str]):
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        os.environ["PC_ENHANCE_CACHE"] = str(folder / "cache")
        make_inputs(kitti, folder, frames, beams, forms)
        for form in forms:
            line = [
                sys.executable,
                __file__,
                "--timed",
                command,
                folder / form,
                folder / f"{form}2",
            ]
            count, job, inside, peak = json.loads(subprocess.check_output(line))
            figures = f"{job:.2f}", f"{1e3 * inside / (count - 1):.1f}", f"{job / inside - 1:.1%}"
            yield [f"{command}, {beams} beams, {form}", str(count), *figures, f"{peak:.0f}"]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--timed"]:
        sys.exit(timed(sys.argv[2:]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kitti", type=Path)
    parser.add_argument("--command", choices=("upsample", "complete"), default="upsample")
    parser.add_argument("--frames", type=int, nargs="+", default=[40])
    parser.add_argument("--beams", type=int, default=16)
    parser.add_argument("--forms", nargs="+", default=["bin", "pcd", "ply", "npy", "db3", "mcap"])
    parser.add_argument("--scratch", type=Path, help="A folder on the disk to be measured.")
    args = parser.parse_args()
    rows = [
        row
        for frames in args.frames
        for row in measure(args.kitti, args.scratch, args.command, frames, args.beams, args.forms)
    ]
    print_table(["Job", "Clouds", "Job, s", "Model, ms", "Added", "Peak MB"], rows)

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
from collections.abc import Iterator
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


def make_inputs(folder: Path, frames: int, args: argparse.Namespace) -> None:
    from pc_enhance.io.boxes import BoxFiles
    from pc_enhance.io.files import read_points
    from pc_enhance.io.inputs import find_inputs
    from pc_enhance.pipelines.thinning import thin_to

    drive, scans = find_inputs(args.kitti)[0][0], folder / "scans/velodyne"
    for kind in ("velodyne", "label_2"):
        (folder / "scans" / kind).mkdir(parents=True)
    for number, scan in enumerate(islice(cycle(drive.scans), frames)):
        thin_to(read_points(scan), args.beams).tofile(scans / f"{number:06}.bin")
        boxes = BoxFiles(drive.labels).of(scan) if args.labels else None
        rows = zip(boxes.array.tolist(), boxes.classes, strict=True) if boxes else ()
        text = "".join(f"{' '.join(map(str, box))} {name}\n" for box, name in rows)
        (folder / f"scans/label_2/{number:06}.txt").write_text(text)
    for form in args.forms:
        assert main(["convert", str(scans), str(folder / form), "--format", form]) == 0


def measure(frames: int, args: argparse.Namespace) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory(dir=args.scratch) as name:
        folder = Path(name)
        os.environ["PC_ENHANCE_CACHE"] = str(folder / "cache")
        make_inputs(folder, frames, args)
        for form in args.forms:
            line = [args.command, folder / form, folder / f"{form}_out"]
            if args.labels and form in ("db3", "mcap"):
                line += ["--boxes-topic", "boxes"]
            elif args.labels:
                line += ["--boxes", folder / "scans/label_2"]
            output = subprocess.check_output([sys.executable, __file__, "--timed", *line])
            count, job, inside, peak = json.loads(output)
            figures = f"{job:.2f}", f"{1e3 * inside / (count - 1):.1f}", f"{job / inside - 1:.1%}"
            yield [form, str(count), *figures, f"{peak:.0f}"]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--timed"]:
        sys.exit(timed(sys.argv[2:]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kitti", type=Path)
    parser.add_argument("--command", choices=("upsample", "complete"), default="upsample")
    parser.add_argument("--labels", action="store_true", help="Give the folder's labels as boxes.")
    parser.add_argument("--frames", type=int, nargs="+", default=[40])
    parser.add_argument("--beams", type=int, default=16)
    parser.add_argument("--forms", nargs="+", default=["bin", "pcd", "ply", "npy", "db3", "mcap"])
    parser.add_argument("--scratch", type=Path, help="A folder on the disk to be measured.")
    args = parser.parse_args()
    rows = [row for frames in args.frames for row in measure(frames, args)]
    print_table(["Format", "Clouds", "Job, s", "Model, ms", "Added", "Peak MB"], rows)

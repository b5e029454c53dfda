"""The options and the course of every command that turns IN into OUT."""

import argparse
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pc_enhance.cli.options import add_columns
from pc_enhance.cli.sharing import sharing
from pc_enhance.errors import ConfigError

if TYPE_CHECKING:
    from pc_enhance.io.jobs.worker import Step

_FORMATS = ("bin", "pcd.bin", "pcd", "ply", "npy", "xyz", "txt", "csv", "mcap", "db3")


def add_job_arguments(parser: argparse.ArgumentParser, boxes: str | None = None) -> None:
    """`boxes` says what the command does with boxes, if it takes any."""
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="A point file, a bag, or a folder of either.")
    add("output", type=Path, metavar="OUT", help="A file, a bag, or a folder for the same names.")
    add("--topic", action="append", default=[], help="A bag's cloud topic. May be repeated.")
    add("--output-topic", metavar="TOPIC", help="Keep the bag's clouds, and add the new ones here.")
    add("--format", choices=_FORMATS, help="Write this format. mcap and db3 are ROS 2 bags.")
    add(
        "--encoding",
        choices=("ascii", "binary", "binary_compressed"),
        help="Of PCD and PLY output. Default: binary, or that of a PCD input.",
    )
    add_columns(parser)
    parser.set_defaults(boxes=None, boxes_topic=None, calib=None)
    if boxes:
        either = parser.add_mutually_exclusive_group().add_argument
        either(
            "--boxes",
            type=Path,
            metavar="FILE_OR_FOLDER",
            help=f"{boxes} KITTI labels, or lines of x y z length width height yaw class. "
            "A folder holds NAME.txt for each input.",
        )
        either("--boxes-topic", metavar="TOPIC", help="Take the boxes from this topic of the bag.")
        add(
            "--calib", type=Path, metavar="FILE_OR_FOLDER", help="For labels with no calib/ beside."
        )


def run_jobs(args: argparse.Namespace, load: "Callable[[], Step] | None") -> int:
    """`load` is called by the first cloud, so that a bad input or a finished job costs no time."""
    from pc_enhance.allocator import reuse_large_blocks
    from pc_enhance.io.boxes import BoxFiles
    from pc_enhance.io.jobs.journal import Journal, installed_version, versions
    from pc_enhance.io.jobs.plan import check_not_overwritten, inputs_of, plan
    from pc_enhance.io.jobs.runner import Runner
    from pc_enhance.io.jobs.worker import Worker

    if args.calib and not args.boxes:
        raise ConfigError("--calib goes with --boxes")
    is_convert = args.command == "convert"
    jobs = plan(args.input, args.output, args.format and f".{args.format}", is_convert)
    boxes = BoxFiles(args.boxes, args.calib) if args.boxes else None
    weights = [Path(args.model)] if "model" in args and Path(args.model).is_file() else []
    inputs = [*weights, *(boxes.files() if boxes else ())]
    inputs += [file for job in jobs for file in inputs_of(job)]
    check_not_overwritten(inputs, jobs)

    reuse_large_blocks()
    loaded = cache(load) if load else None
    worker = Worker(
        (lambda *cloud: loaded()(*cloud)) if loaded else None,
        boxes,
        _recorded_boxes(args.boxes_topic, jobs) if args.boxes_topic else None,
        args.topic,
        args.output_topic,
        args.columns,
        args.encoding,
        keeps_columns=not is_convert,
    )
    given: dict[str, Any] = {
        k: v for k, v in vars(args).items() if k not in ("run", "input", "output")
    }
    settings = sorted(given.items()), versions(weights), installed_version()
    with sharing(uses_gpu=getattr(args, "backend", "auto") != "cpu") as (rank, size):
        runner = Runner(worker, Journal(args.output, rank), settings, resumes=len(jobs) > 1)
        return 0 if runner.run(jobs[rank::size]) else 1


def _recorded_boxes(topic: str, jobs: list[Any]) -> Callable[[Path], Any]:
    from pc_enhance.io.bags.model import is_bag
    from pc_enhance.ros.bag_boxes import BagBoxes

    if not all(isinstance(job.source, Path) and is_bag(job.source) for job in jobs):
        raise ConfigError("--boxes-topic is for bags; point files take --boxes")
    return partial(BagBoxes, topic=topic)

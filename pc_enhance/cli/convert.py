"""Convert point files and bags, or turn a KITTI folder into a ROS 2 bag.

OUT's extension or --format sets the format. With neither, a folder or a bag becomes a ROS 2 bag.
"""

import argparse
from typing import Any

from pc_enhance.cli.jobs import add_job_arguments, run_jobs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser)
    parser.add_argument(
        "--beams",
        type=int,
        choices=range(1, 65),
        metavar="N",
        default=64,
        help="Thin each scan to about this many beams. Default: 64, which leaves it whole.",
    )


def run(args: argparse.Namespace) -> int:
    from pc_enhance.cloud.records import measured
    from pc_enhance.io.jobs.worker import Outcome
    from pc_enhance.pipelines.thinning import WHOLE, thin_to

    def thin(points: Any, _: Any) -> Outcome:
        thinned = thin_to(points, args.beams)
        return Outcome(measured(points), "it has no beams") if thinned is None else Outcome(thinned)

    return run_jobs(args, (lambda: thin) if args.beams < WHOLE else None)

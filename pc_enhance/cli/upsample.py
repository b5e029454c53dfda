"""Densify a point file, or a folder of them.

Each output holds the measured points, unchanged and in order, then the generated ones.
"""

import argparse
import logging
from pathlib import Path

from pc_enhance.cli.options import add_columns, add_settings, settings_from
from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import CloudError

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help="A .bin or .xyz file, or a folder.")
    parser.add_argument(
        "output", type=Path, metavar="OUT", help="A file, or a folder that gets the same names."
    )
    add_settings(parser, UpsampleConfig)
    parser.add_argument(
        "--boxes",
        type=Path,
        metavar="FILE_OR_FOLDER",
        help="Densify only inside these: lines of x y z length width height yaw. "
        "A folder holds NAME.txt for each input.",
    )
    add_columns(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    from pc_enhance.io.boxes import BoxFiles
    from pc_enhance.io.files import blaming, read_points, write_points

    config = settings_from(args, UpsampleConfig)
    jobs = _jobs(args.input, args.output)

    from pc_enhance.pipelines.upsampler import Upsampler

    upsampler, failures = Upsampler(**dict(config)), 0
    with logging_redirect_tqdm():
        for source, target in tqdm(jobs, unit="file", disable=None if len(jobs) > 1 else True):
            try:
                points = read_points(source, args.columns)
                boxes = BoxFiles(args.boxes).of(source).array if args.boxes else None
                with blaming(source):
                    result = upsampler.run(points, boxes=boxes)
                write_points(target, result.points)
            except CloudError as error:
                _log.error("%s", error)
                failures += 1
                continue
            if result.reason:
                _log.warning("%s: passed through: %s", source, result.reason)
    return 1 if failures else 0


def _jobs(source: Path, target: Path) -> list[tuple[Path, Path]]:
    from pc_enhance.io.files import blaming, format_of, point_files

    files = point_files(source)
    into_folder = source.is_dir() or target.is_dir()
    jobs = [(file, target / file.name if into_folder else target) for file in files]
    if source.is_dir() and target.is_file():
        raise CloudError(f"{target}: is a file, and a folder of inputs needs a folder")
    for file, output in jobs:
        with blaming(output):
            format_of(output)
            if output.exists() and output.samefile(file):
                raise CloudError("is the input, which is never overwritten")
    return jobs

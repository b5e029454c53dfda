"""Look at clouds before and after the model: as a PNG, or in 3D in a browser.

Measured points are white, and generated ones are coloured by height.
"""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from pc_enhance.cli.options import add_columns, add_settings, add_topic, settings_from
from pc_enhance.config import CompleteConfig, Settings, UpsampleConfig
from pc_enhance.errors import CloudError, ConfigError

if TYPE_CHECKING:
    from collections.abc import Callable

    import numpy as np

    from pc_enhance.evaluation.picture import Shown
    from pc_enhance.pipelines.result import Result

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help="A point file, a folder or a bag.")
    parser.add_argument(
        "output",
        type=Path,
        nargs="?",
        metavar="OUT.png",
        help="The picture to write. Without it, the 3D view opens, and runs until Ctrl-C.",
    )
    parser.add_argument("--frame", type=int, default=0, help="Which cloud, counted from 0.")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--as-is", action="store_true", help="Show the clouds, and run no model.")
    instead.add_argument(
        "--complete", action="store_true", help="Find and complete vehicles, and do not densify."
    )
    parser.add_argument(
        "--port", type=int, default=8080, help="Of the 3D view; if it is taken, the next free one."
    )
    add_topic(parser)
    add_columns(parser)
    add_settings(parser, UpsampleConfig)


def run(args: argparse.Namespace) -> None:
    config = settings_from(args, CompleteConfig if args.complete else UpsampleConfig)
    if args.output and args.output.suffix.lower() != ".png":
        raise ConfigError(f"{args.output}: the picture's name must end in .png")
    ignored = sorted(vars(args).keys() & (UpsampleConfig.model_fields.keys() - dict(config)))
    if ignored:
        raise ConfigError(f"--{ignored[0].replace('_', '-')} is for densifying, not --complete")
    if not 0 <= args.port < 2**16:
        raise ConfigError(f"--port must be from 0 to 65535, not {args.port}")

    from pc_enhance.cloud.records import measured, xyz_of
    from pc_enhance.evaluation.picture import Shown
    from pc_enhance.io.blame import blaming
    from pc_enhance.io.sources import open_source

    with open_source(args.input, args.topic, args.columns) as source:
        if not 0 <= args.frame < len(source):
            raise ConfigError(f"{args.input}: has frames 0 to {len(source) - 1}, not {args.frame}")
        pipeline = None if args.as_is else _pipeline(config)

        def load(number: int) -> Shown:
            if not (frame := next(source.frames([number]), None)):
                raise CloudError(f"{args.input}: ends before frame {number}")
            points = frame.read()
            if pipeline is None:
                xyz = xyz_of(measured(points))
                return Shown(frame.name, xyz, xyz[:0], None)
            with blaming(frame.where):
                result = pipeline(points)
            if result.reason:
                _log.warning("%s: passed through: %s", frame.where, result.reason)
            xyz, count = xyz_of(result.points), result.n_measured
            return Shown(frame.name, xyz[:count], xyz[count:], result.reason)

        if args.output:
            load(args.frame).save(args.output)
            print(args.output)
        else:
            _serve(load, len(source), args.frame, args.port)


def _pipeline(config: Settings) -> "Callable[[np.ndarray], Result]":
    from pc_enhance.pipelines.completer import Completer
    from pc_enhance.pipelines.upsampler import Upsampler

    return (Completer if isinstance(config, CompleteConfig) else Upsampler)(**dict(config)).run


def _serve(load: "Callable[[int], Shown]", count: int, first: int, port: int) -> None:
    import webbrowser

    from pc_enhance.evaluation.viewer import Viewer

    viewer = Viewer(load, count, first, port)
    print(f"Showing it at {viewer.url}; Ctrl-C stops.", flush=True)
    try:
        webbrowser.open(viewer.url)
        viewer.follow_slider()
    except KeyboardInterrupt:
        viewer.server.stop()

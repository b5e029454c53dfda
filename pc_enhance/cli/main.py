"""The command's entry point. Subcommands import anything heavy only once they run."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from pc_enhance import __version__
from pc_enhance.cli.options import with_origin_joined
from pc_enhance.errors import PcEnhanceError

COMMANDS = (
    "upsample",
    "complete",
    "convert",
    "eval",
    "view",
    "train",
    "bench",
    "export",
    "engine",
    "doctor",
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pc_enhance", description="Densify point clouds, and complete vehicles."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"pc_enhance.cli.{name}")
        text = module.__doc__ or ""
        command = commands.add_parser(name, help=text.partition("\n")[0], description=text)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(with_origin_joined(sys.argv[1:] if argv is None else argv))
    logging.basicConfig(format="pc_enhance: %(message)s")
    logging.getLogger("pc_enhance").setLevel(logging.INFO)
    # torchrun and schedulers stop a job with SIGTERM, which should clean up as Ctrl-C does.
    if argv is None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return args.run(args) or 0
    except (PcEnhanceError, OSError) as error:
        print(f"pc_enhance: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        print(
            f"pc_enhance: {args.command} needs the Python package {error.name}; "
            "docs/install.md lists the extras",
            file=sys.stderr,
        )
    except KeyboardInterrupt:
        return 130
    return 1

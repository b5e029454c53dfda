"""The part of `pc_enhance eval` for scans, bags and shapes."""

import argparse
import logging
from itertools import islice
from pathlib import Path

from pc_enhance.cli.report import print_figures, print_table, save_json
from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import ConfigError
from pc_enhance.evaluation.cases import is_benchmark, load_cases
from pc_enhance.evaluation.recordings import study_cases, study_recording, study_shapes, with_bar
from pc_enhance.evaluation.report import save_report
from pc_enhance.evaluation.shapes import holds_shapes, load_shapes
from pc_enhance.evaluation.study import Study
from pc_enhance.evaluation.summary import as_json, conclude, range_table
from pc_enhance.io.files import clouds_in
from pc_enhance.io.sources import open_source

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace, config: UpsampleConfig, frames: int) -> None:
    """`frames` is the default for a recording."""
    study = _study(args, config, frames)
    _print(study)
    name = args.path.resolve().name
    source = f"{name}, {args.topic}" if args.topic else name
    settings = config.model_dump(exclude_defaults=True)
    stem = (args.json or args.report or Path()).parent / f"{Path(name).stem}_eval"
    print()
    for named, suffix, save in (
        (args.json, "json", lambda path: save_json(path, as_json(study))),
        (args.report, "html", lambda path: save_report(study, source, settings, path)),
    ):
        path = named or Path(f"{stem}.{suffix}")
        try:
            save(path)
            print(f"Wrote {path}")
        except OSError as error:
            if named:
                raise
            _log.warning("%s: not written: %s", path, error.strerror)


def _study(args: argparse.Namespace, config: UpsampleConfig, frames: int) -> Study:
    path, paper = args.path, args.protocol == "paper"
    if holds_shapes(path):
        shapes = with_bar(islice(load_shapes(path, config.ratio), args.frames))
        shapes = (shape.with_noise(args.noise)._replace(paper=paper) for shape in shapes)
        procedure = (
            f"Each shape was densified at ratio {config.ratio}, and compared with its truth."
        )
        return study_shapes(shapes, config, paper, procedure)
    if paper or args.noise:
        raise ConfigError(f"{path}: holds no shapes, which --protocol and --noise need")
    if is_benchmark(path):
        cases = with_bar(islice(load_cases(path, config.ratio, args.columns), args.frames))
        procedure = "The benchmark's scans were densified, and compared with its withheld beams."
        return study_cases(cases, config, procedure)
    with open_source(path, args.topic, args.columns) as source:
        count = args.frames or (len(source) if path.is_dir() and clouds_in(path) else frames)
        return study_recording(source, count, config, fixed=hasattr(args, "ratio"))


def _print(study: Study) -> None:
    print(f"{study.procedure}\n")
    print_figures("method", study.means)
    if ranges := range_table(study):
        print(f"\nBy range, {study.model} beside the best baseline:\n")
        print_table(*ranges)
    _, headline, remarks = conclude(study)
    print("", headline, *remarks, sep="\n")

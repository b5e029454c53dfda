"""Complete the vehicles in a point file, a bag, or a folder of them.

Each output holds the measured points, unchanged and in order, then the generated ones.
Without boxes, the vehicles are found in each cloud.
"""

import argparse
import logging
from collections import Counter
from typing import Any

from pc_enhance.cli.jobs import add_job_arguments, run_jobs
from pc_enhance.cli.options import add_settings, settings_from
from pc_enhance.config import CompleteConfig

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser, boxes="Complete the vehicles among these:")
    add_settings(parser, CompleteConfig)


def run(args: argparse.Namespace) -> int:
    config = settings_from(args, CompleteConfig)

    outcomes: Counter[str] = Counter()
    clouds = 0

    def load() -> Any:
        from pc_enhance.pipelines.completer import Completer

        completer = Completer(**dict(config))

        def complete(points: Any, boxes: Any) -> Any:
            nonlocal clouds
            clouds += 1
            given = {"boxes": boxes.array, "classes": boxes.classes} if boxes else {}
            result = completer.run(points, **given)
            outcomes.update(reason or "completed" for reason in result.skipped)
            return result

        return complete

    status = run_jobs(args, load)
    if clouds:
        counts = ", ".join(f"{n:,} {what}" for what, n in outcomes.most_common())
        _log.info("boxes: %s", counts or "none, so nothing was added")
    return status

"""Show what this machine has, and check every back end.

With --model auto, it checks lidar, surface and vehicle.
"""

import argparse

from pc_enhance.cli.options import add_settings, settings_from
from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import BackendError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, UpsampleConfig, names=("model", "ratio", "steps", "precision"))


def run(args: argparse.Namespace) -> None:
    from pc_enhance.backends.base import NotInstalledError
    from pc_enhance.backends.select import BACKENDS, open_checked
    from pc_enhance.backends.survey import survey
    from pc_enhance.pipelines.loading import load_completion_graph, load_graphs

    config = settings_from(args, UpsampleConfig)
    for name, found in survey().items():
        print(f"{name:<10} {found}")
    print(flush=True)

    graphs = list(load_graphs(config).values())
    if config.model == "auto":
        graphs.append(load_completion_graph("vehicle"))
    passed, failed = [], []
    for name in BACKENDS:
        try:
            checks = [open_checked(graph, name, config.precision) for graph in graphs]
            backend, error = max(checks, key=lambda check: check[1])
            passed.append(name)
            outcome = f"passed in {backend.precision}, {error:.2%} from plain float32"
        except NotInstalledError as absence:
            outcome = f"absent: {absence.__cause__}"
        except BackendError as failure:
            failed.append(name)
            outcome = f"FAILED: {failure}"
        print(f"{name:<10} {outcome}", flush=True)
    print(f"\nbackend=auto takes {passed[0] if passed else 'cpu'}")
    if failed:
        raise BackendError(f"the check failed on {' and '.join(failed)}")

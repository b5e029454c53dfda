"""The cases of a run, with the user's settings."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pc_enhance.errors import ConfigError
from pc_enhance.io.sources import open_source
from pc_enhance.timing.case import Case
from pc_enhance.timing.catalogue import simulated
from pc_enhance.timing.choices import FEATURES, INTERFACES
from pc_enhance.timing.recorded import own, validation

#: The settings that suit every pipeline, and leave its targets as they are.
HARDWARE = ("backend", "precision")


def built_in(data: Path | None, features: Collection[str], sizes: Collection[str]) -> list[Case]:
    cases = [*simulated(), *(validation(data) if data else ())]
    cases.sort(key=lambda case: (FEATURES.index(case.feature), INTERFACES.index(case.interface)))
    return [case for case in cases if case.feature in features and case.size in sizes]


def on_paths(
    paths: Sequence[Path], topic: str | None, columns: int | None, features: Collection[str]
) -> list[Case]:
    if other := set(features) - {"lidar", "surface", "proposer"}:
        raise ConfigError(
            f"with PATH, --features takes lidar, surface or proposer, not {min(other)}"
        )
    for path in paths:
        open_source(path, topic).close()  # A wrong name is refused before anything is timed.
    kinds = sorted({feature == "proposer" for feature in features})
    return [case for completes in kinds for case in own(paths, topic, columns, completes)]


def configured(cases: Iterable[Case], settings: Mapping[str, Any]) -> list[Case]:
    hardware = {name: value for name, value in settings.items() if name in HARDWARE}

    def suited(case: Case) -> Mapping[str, Any]:
        if case.timer in ("files", "bags", "training", "help"):
            return {}
        return hardware if case.completes or case.timer == "evaluation" else settings

    return [replace(case, settings={**case.settings, **suited(case)}) for case in cases]

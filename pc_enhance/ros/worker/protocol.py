"""What the node and its worker say to each other. Clouds and frames go by shared memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Start:
    #: "module:name" of a class like Upsampler, with `warm_up`, `run`, `on_loading`, `backend_name`.
    pipeline: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Ready:
    backend: str
    #: Why a faster back end that is installed is not in use.
    fallback: str | None


@dataclass(frozen=True)
class Frame:
    dtype: np.dtype
    shape: tuple[int, ...]
    #: Keyword arguments of the pipeline's `run`.
    arguments: dict[str, Any]
    #: When the answer is due on `time.monotonic`, which all processes share.
    due: float | None
    #: The pipeline is built again when they differ from those that it has.
    settings: dict[str, Any]


@dataclass(frozen=True)
class Loading:
    """This frame needs a model that has yet to start, so its answer may take minutes."""


@dataclass(frozen=True)
class Done:
    n_points: int
    n_measured: int
    model: str | None
    reason: str | None
    milliseconds: float
    #: For each new point, the index of its box. None if none has one.
    object_id: np.ndarray | None
    #: For each box, why it was not completed.
    skipped: tuple[str | None, ...]


@dataclass(frozen=True)
class Refused:
    """The pipeline cannot take this cloud, and is fit for the next."""

    cause: str


@dataclass(frozen=True)
class Failed:
    """The worker's last words."""

    cause: str


@dataclass(frozen=True)
class Log:
    level: int
    text: str

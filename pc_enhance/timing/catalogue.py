"""The cases on simulated inputs, each at three sizes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from pc_enhance.timing import samples
from pc_enhance.timing.case import Case, Sample
from pc_enhance.timing.choices import SERIES
from pc_enhance.timing.storing import BAG_FORMATS

Sampler = Callable[[], Sample]
SIMULATOR, ROS = ("trimesh", "embreex"), ("rclpy",)
LIVE = {"budget": "live"}
#: The count over which the targets on lost and late frames are stated.
TARGET_FRAMES = 300

_SCANS = [partial(samples.room, *size) for size in ((16, 180), (16, 1800), (128, 2250))]
_SPHERES = [partial(samples.sphere, count) for count in (2048, 30_000, 300_000)]
_YARDS = [partial(samples.yard, *size) for size in ((16, 750, 1), (64, 1875, 10), (128, 9375, 100))]
_FORMATS = (
    *[(form, None) for form in ("bin", "pcd", "ply", "npy", "xyz", "csv")],
    *[("pcd", "binary_compressed"), ("pcd", "ascii"), ("ply", "ascii")],
)
_BATCHES = {
    "lidar": [{"batch": batch} for batch in (410, 4096, 40_960)],
    "surface": [{"batch": b, "patch": patch} for b, patch in ((1, 256), (1, 2560), (10, 2560))],
    "vehicle": [{"batch": batch} for batch in (3, 32, 320)],
}


def through_node(
    feature: str, size: str, variant: str, sample: Sampler, rate_hz: float, **rest: Any
) -> Case:
    needs = (*ROS, *rest.pop("needs", ()))
    options = {"rate_hz": rate_hz}
    return Case(
        feature, "node", size, variant, "node", sample, **rest, options=options, needs=needs
    )


def simulated() -> Iterator[Case]:
    yield from _pipeline("lidar", _SCANS, clouds=(20, 12, 4), rates_hz=(10, 10, 4))
    yield from _pipeline("surface", _SPHERES, clouds=(12, 3, 2), rates_hz=(5, 5, 4))
    yield Case("surface", "api", "usual", "depth camera, live", "api", samples.depth_frame, LIVE)
    bare = [partial(lambda yard: Sample(yard().clouds), yard) for yard in _YARDS]
    for feature, yards in (("vehicle", _YARDS), ("proposer", bare)):
        rest = {"settings": {"max_objects": 100}, "needs": SIMULATOR}
        yield from _pipeline(feature, yards, (20, 12, 3), (10, 5, 1), **rest)
    yield from _files()
    yield from _bags()
    for size, scan, count in zip(SERIES, _SCANS, (6, 4, 2), strict=True):
        yield Case("evaluation", "command", size, "", "evaluation", scan, options={"clouds": count})
    for model, batches in _BATCHES.items():
        for size, batch in zip(SERIES, batches, strict=True):
            case = Case("training", "api", size, model, "training", needs=SIMULATOR)
            yield replace(case, settings=batch, options={"model": model})
    yield Case("help", "command", "usual", "", "help")


def _pipeline(
    feature: str,
    samplers: list[Any],
    clouds: tuple[int, ...],
    rates_hz: tuple[float, ...],
    **rest: Any,
) -> Iterator[Case]:
    for size, sample in zip(SERIES, samplers, strict=True):
        yield Case(feature, "api", size, "", "api", sample, **rest)
    for size, sample, count in zip(SERIES, samplers, clouds, strict=True):
        options = {"clouds": count, "format": "ply" if feature == "surface" else "bin"}
        yield Case(feature, "command", size, "", "job", sample, options=options, **rest)
    for size, sample, rate_hz in zip(SERIES, samplers, rates_hz, strict=True):
        yield through_node(feature, size, "", sample, rate_hz, **rest)


def _files() -> Iterator[Case]:
    for (form, encoding), verb in product(_FORMATS, ("read", "write")):
        options = {"format": form, "encoding": encoding, "writes": verb == "write"}
        variant = " ".join(filter(None, (verb, form, encoding)))
        for size, scan in zip(SERIES, _SCANS, strict=True):
            yield Case("files", "api", size, variant, "files", scan, options=options)
    # The jobs of `lidar` cover .bin, and how a job grows.
    for form in ("pcd", "ply", "npy", "xyz"):
        job = {"format": form, "clouds": 4 if form == "xyz" else 12}
        yield Case("files", "command", "usual", f"upsample {form}", "job", _SCANS[1], options=job)


def _bags() -> Iterator[Case]:
    for form, verb in product(BAG_FORMATS, ("read", "write", "upsample")):
        interface, timer = ("command", "job") if verb == "upsample" else ("api", "bags")
        for size, count in zip(SERIES, (2, 12, 120), strict=True):
            options = {"format": form, "clouds": count, "writes": verb == "write"}
            yield Case("bags", interface, size, f"{verb} {form}", timer, _SCANS[1], options=options)

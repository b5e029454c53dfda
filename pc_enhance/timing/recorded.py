"""The cases on real files: the validation data, and users' own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pc_enhance.timing import samples
from pc_enhance.timing.case import Case
from pc_enhance.timing.catalogue import LIVE, TARGET_FRAMES, Sampler, through_node

KITTI_16 = "KITTI 16 beams"


def validation(root: Path) -> Iterator[Case]:
    """No model was trained on these."""

    def files(path: str) -> Sampler:
        return partial(samples.recording, root / path)

    def api(feature: str, variant: str, sample: Sampler) -> Case:
        settings = LIVE if variant.endswith("live") else {}
        return Case(feature, "api", "real", variant, "api", sample, settings)

    thinned, whole = files("bench/beams_kitti/input"), files("kitti/val/velodyne")
    ouster = files("lidar/ouster/os1_128_organized.pcd")
    depth = partial(samples.depth_frame, root / "rgbd/tum_open3d/0_depth.png")
    yield api("lidar", KITTI_16, thinned)
    yield api("lidar", "VLP-16", files("lidar/velodyne/nebula_vlp16.pcd"))
    yield api("lidar", "OS1-128", ouster)
    yield api("lidar", "KITTI 64 beams, live", whole)
    # Two sensors' merged scans: the longest search for beams, which finds none.
    merged = api("lidar", "Argoverse, live", files("lidar/argoverse2"))
    yield replace(merged, options={"may_pass_through": True})
    deadline = api("lidar", f"{KITTI_16}, deadline", thinned)
    yield replace(deadline, timer="deadline", settings=LIVE, runs=TARGET_FRAMES)
    yield through_node("lidar", "real", KITTI_16, thinned, 10, runs=TARGET_FRAMES)
    unorganized = partial(depth, organized=False)
    yield replace(api("surface", "TUM unorganized, live", unorganized), needs=("PIL",))
    yield through_node("surface", "real", "TUM", depth, 5, needs=("PIL",))
    yield api("vehicle", "KITTI", partial(samples.labelled, root / "kitti/val"))
    yield api("proposer", "KITTI", whole)


def own(
    paths: Sequence[Path], topic: str | None, columns: int | None, completes: bool
) -> Iterator[Case]:
    """Densified by whichever model suits them, or completed with the proposer's boxes."""
    feature, suffix = ("proposer", ", completed") if completes else ("upsample", "")
    for number, path in enumerate(paths):
        sample, name = partial(samples.recording, path, topic, columns), f"{path}{suffix}"
        yield Case(feature, "api", "real", str(path), "api", sample, title=name)
        job = {"clouds": 12, "format": "npy"}
        title = f"{name}, through the command"
        yield Case(feature, "command", "real", str(path), "job", sample, options=job, title=title)
        if not number:
            rest = {"runs": TARGET_FRAMES, "title": f"{name}, through the node"}
            yield through_node(feature, "real", str(path), sample, 10, **rest)

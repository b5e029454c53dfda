"""Times `surface` and `pufm_w_attn`, host array to host array, and compares them with the CPU."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import cKDTree

from pc_enhance import Upsampler
from pc_enhance.evaluation.yardstick import times_ms
from pc_enhance.models.pufm.unet import PufmConfig, PufmNet

#: The share by which a back end's Chamfer distance may differ from the CPU's.
TOLERANCE = 0.05


def ball(count: int, seed: int = 0) -> np.ndarray:
    xyz = np.random.default_rng(seed).normal(size=(count, 3))
    return (xyz / np.linalg.norm(xyz, axis=1, keepdims=True)).astype(np.float32)


def chamfer(output: np.ndarray) -> float:
    truth = ball(len(output), seed=1)
    return sum(np.mean(cKDTree(a).query(b)[0] ** 2) for a, b in [(truth, output), (output, truth)])


def compare(model: str, count: int, goal_ms: float, backends: list, repeats: int) -> bool:
    given, agree = ball(count), True
    expected = chamfer(Upsampler(model, backend="cpu", precision="float32")(given))
    for backend in backends:
        upsampler = Upsampler(model, backend=backend)
        # The first run records the CUDA graphs.
        result = upsampler.run(given)
        found = chamfer(result.points)
        agree &= abs(found / expected - 1) <= TOLERANCE
        median = np.median(times_ms(partial(upsampler, given), repeats, warm_ups=0))
        print(
            f"{result.model:<12}{count:>7,} points  {backend:<9}"
            f"{median:9.2f} ms (goal on an H100: {goal_ms} ms)  "
            f"CD {found / expected:.3f} of the CPU's"
        )
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="+", metavar="BACKEND")
    parser.add_argument("--repeats", type=int, default=50)
    args = parser.parse_args()
    agree = compare("surface", 20_000, 10, args.backends, args.repeats)
    with tempfile.TemporaryDirectory() as folder:
        # Untrained, since the time hardly depends on the weights.
        torch.manual_seed(0)
        torch.save(PufmNet(PufmConfig(attention=True)).state_dict(), path := Path(folder, "a.pth"))
        agree &= compare(str(path), 2048, 35, args.backends, args.repeats)
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())

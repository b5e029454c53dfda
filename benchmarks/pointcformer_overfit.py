"""Shows that the paper's PCN network can learn, by fitting it to three shapes."""

import argparse
from pathlib import Path

import numpy as np
import torch

from pc_enhance.backends.cpu import has_native_bfloat16
from pc_enhance.models.pointcformer.network import PointCFormer
from pc_enhance.ops.points import distances
from pc_enhance.training.completion_loss import CompletionBatch, completion_loss
from pc_enhance.training.recipe import load_recipe

SHAPES = 3


def chamfer(a: torch.Tensor, b: torch.Tensor) -> float:
    return 500 * (distances(a, b).mean() + distances(b, a).mean()).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="With partial_input/ and gt/, of .npy files.")
    parser.add_argument("--steps", type=int, default=150)
    args = parser.parse_args()
    partial, complete = (
        torch.tensor(np.stack([np.load(f) for f in sorted(folder.iterdir())[:SHAPES]])).float()
        for folder in (args.pairs / "partial_input", args.pairs / "gt")
    )
    batch = CompletionBatch(partial, complete, torch.empty(SHAPES, 0), torch.ones(SHAPES, 1, 3))
    torch.manual_seed(0)
    recipe, generator = load_recipe("pointcformer_pcn"), torch.Generator()
    net = PointCFormer(recipe.network)
    optimizer = torch.optim.AdamW(net.parameters(), 2 * recipe.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.steps)
    print(f"CD-L1, 1e-3. The input alone: {chamfer(partial, complete):.1f}")
    for step in range(args.steps):
        with torch.autocast("cpu", torch.bfloat16, enabled=has_native_bfloat16()):
            figures = completion_loss(recipe, net, batch, generator)
        optimizer.zero_grad()
        figures["loss"].backward()
        optimizer.step()
        schedule.step()
        if step % 25 == 0:
            print(f"step {step}: {1e3 * figures['dense'].item():.1f}", flush=True)
    with torch.no_grad():
        dense = net(partial).dense
    print(f"At the end: {chamfer(dense, complete):.1f}")
    print(f"Against another shape's truth: {chamfer(dense, complete.roll(1, 0)):.1f}")


if __name__ == "__main__":
    main()

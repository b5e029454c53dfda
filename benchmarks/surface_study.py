"""The paper's ablations, on `surface`: alignment in short equal runs, Euler steps, and ratios."""

import argparse
import tempfile
from pathlib import Path

from pc_enhance.cli.report import print_table
from pc_enhance.config import UpsampleConfig
from pc_enhance.evaluation.baselines import for_shapes
from pc_enhance.evaluation.comparison import compare, mean_figures, model_method
from pc_enhance.evaluation.shapes import Shape, load_shapes
from pc_enhance.training.recipe import SurfaceRecipe
from pc_enhance.training.trainer import train

FIGURES = ("cd_e3", "hd_e3", "p2f_e3")
SHORT_RUN = {
    "sources": [{"files": ["meshes/general/organic/*.ply"]}],
    "ratios": {4: 1},
    "rounds": 2,
}


def row(name: object, shapes: list[Shape], **settings: object) -> list[str]:
    _, method = model_method(UpsampleConfig.checked(**settings), "surface", False)
    means = mean_figures(compare({"": method}, shapes)[""])
    return [str(name), *(f"{means[figure]:.3f}" for figure in FIGURES)]


def alignment(root: Path) -> list[list[str]]:
    shapes, rows = list(load_shapes(root / "bench/pugan", 4)), []
    runs = [("paper", "none"), ("paper", "nearest"), ("paper", "emd"), ("sampler", "emd")]
    for objective, way in runs:
        recipe = SurfaceRecipe.checked(**SHORT_RUN, objective=objective, alignment=way)
        with tempfile.TemporaryDirectory() as folder:
            weights = str(train(recipe, root, Path(folder)))
            # The paper's objective trains no confidence.
            rows.append(row(f"{objective}, {way}", shapes, model=weights, min_confidence=0))
    return rows


def steps(root: Path) -> list[list[str]]:
    shapes = list(load_shapes(root / "bench/pugan", 4))
    return [row(count, shapes, steps=count) for count in range(1, 6)]


def ratios(root: Path) -> list[list[str]]:
    rows = []
    for ratio in (4, 5, 8, 16, 32):
        shapes = list(load_shapes(root / "bench/pugan/meshes", ratio))
        plain = compare(
            {"": for_shapes(ratio)["midpoints"]}, [s._replace(mesh=None) for s in shapes]
        )
        rows.append([*row(ratio, shapes, ratio=ratio), f"{mean_figures(plain[''])['cd_e3']:.3f}"])
    return rows


def main() -> None:
    studies = {study.__name__: study for study in (alignment, steps, ratios)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_root", type=Path, help="Holds meshes/general and bench/pugan.")
    parser.add_argument("--studies", nargs="+", choices=studies, default=list(studies))
    args = parser.parse_args()
    for name in args.studies:
        rows = studies[name](args.data_root)
        print_table([name, "CD", "HD", "P2F", "CD of the midpoints"][: len(rows[0])], rows)
        print(flush=True)


if __name__ == "__main__":
    main()

"""Finding the shapes of a completion data set, in the layouts that PoinTr distributes."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

from pc_enhance.errors import CloudError
from pc_enhance.io.blame import blaming, parsing
from pc_enhance.io.files import point_files, visible

Layout = Literal["pcn", "shapenet", "kitti"]
SPLITS = ("train", "val", "test")
CARS = "02958343"


class Item(NamedTuple):
    category: str
    name: str
    #: PCN's views, or KITTI's one crop. ShapeNet's are cut from the complete shape.
    partials: list[Path]
    #: The complete shape; or for KITTI, which has none, the corners of the box.
    truth: Path


def layout_of(path: Path) -> Layout | None:
    if any((path / split / "complete").is_dir() for split in SPLITS):
        return "pcn"
    if (path / "cars").is_dir() and (path / "bboxes").is_dir():
        return "kitti"
    return "shapenet" if (path / "shapenet_pc").is_dir() or _is_shapenet_list(path) else None


def items_of(path: Path, layout: Layout, split: str, synsets: Collection[str] = ()) -> list[Item]:
    """Of `synsets`, or of all. Every file is looked for now, so that none is missed hours later."""
    if layout == "kitti":
        crops = point_files(path / "cars")
        items = [Item("car", f.stem, [f], path / "bboxes" / f"{f.stem}.txt") for f in crops]
    else:
        items = (_pcn if layout == "pcn" else _shapenet)(path, split, synsets)
    if not items:
        raise CloudError(f"{path}: has no {split} shapes {' '.join(synsets)}".rstrip())
    if missing := [item.truth for item in items if not item.truth.is_file()]:
        raise CloudError(f"{missing[0]}: no such file; {len(missing):,} are missing in all")
    return items


def _pcn(path: Path, split: str, synsets: Collection[str]) -> list[Item]:
    items = []
    for synset, category, names in _pcn_categories(path, split):
        for name in names if not synsets or synset in synsets else ():
            views = point_files(path / split / "partial" / synset / name)
            complete = path / split / "complete" / synset / f"{name}.pcd"
            items.append(Item(category, name, views if split == "train" else views[:1], complete))
    return items


def _pcn_categories(path: Path, split: str) -> list[tuple[str, str, list[str]]]:
    """From PCN.json; or, since the data and that index are distributed apart, from the folders."""
    if (index := path / "PCN.json").is_file():
        with blaming(index), parsing("index of PCN"):
            entries = json.loads(index.read_bytes())
            return [(str(e["taxonomy_id"]), str(e["taxonomy_name"]), e[split]) for e in entries]
    with blaming(path / split / "complete"):
        folders = [folder for folder in visible(path / split / "complete") if folder.is_dir()]
    return [(f.name, f.name, [file.stem for file in point_files(f)]) for f in folders]


def _is_shapenet_list(path: Path) -> bool:
    has_list = any((path / f"{split}.txt").is_file() for split in SPLITS)
    return has_list and (path.resolve().parent / "shapenet_pc").is_dir()


def _shapenet(path: Path, split: str, synsets: Collection[str]) -> list[Item]:
    listing = path / f"{split}.txt"
    if not listing.is_file() and (others := sorted(path.glob(f"*/{split}.txt"))):
        raise CloudError(f"{path}: name one of {', '.join(str(file.parent) for file in others)}")
    with blaming(listing), parsing("list of shapes"):
        names = listing.read_text("utf-8-sig").split()
    clouds = (path if (path / "shapenet_pc").is_dir() else path.resolve().parent) / "shapenet_pc"
    items = [Item(name.partition("-")[0], Path(name).stem, [], clouds / name) for name in names]
    return [item for item in items if not synsets or item.category in synsets]

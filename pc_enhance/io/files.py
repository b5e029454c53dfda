"""Reading and writing point files by their extension."""

import re
from pathlib import Path

import numpy as np

from pc_enhance.cloud.records import as_records
from pc_enhance.errors import CloudError
from pc_enhance.io.atomic import replacing
from pc_enhance.io.binary import read_binary, write_binary
from pc_enhance.io.blame import blaming, parsing
from pc_enhance.io.limits import check_size
from pc_enhance.io.ply import read_ply, write_ply
from pc_enhance.io.text import read_text, starts_with_points, write_text

#: Notes, labels and poses have these too.
_GENERIC_SUFFIXES = (".txt", ".csv")
_NOT_CLOUDS = ("poses", "boxes")
_NUMBER = re.compile(r"\d+")
SUFFIXES = (".bin", ".pcd", ".ply", ".npy", ".xyz", *_GENERIC_SUFFIXES)


def format_of(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise CloudError(f"not a point file: the name must end in one of {' '.join(SUFFIXES)}")
    return path.suffix.lower()


def is_text(path: Path) -> bool:
    return path.suffix.lower() in (".xyz", *_GENERIC_SUFFIXES)


def visible(folder: Path) -> list[Path]:
    """In order of name, with scan_9 before scan_10."""
    paths = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(paths, key=lambda path: (_NUMBER.sub(lambda n: n[0].zfill(24), path.name), path))


def clouds_in(folder: Path) -> list[Path]:
    """The point files directly in a folder. Beside others, .txt and .csv must look the part."""
    files = [f for f in visible(folder) if f.suffix.lower() in SUFFIXES and not f.is_dir()]
    stems = {file.stem for file in files if file.suffix.lower() not in _GENERIC_SUFFIXES}
    doubtful = {
        file
        for file in files
        if file.suffix.lower() in _GENERIC_SUFFIXES
        and (file.stem in stems or file.stem.lower() in _NOT_CLOUDS or not starts_with_points(file))
    }
    return [file for file in files if file not in doubtful]


def point_files(path: Path) -> list[Path]:
    """The file itself, or the point files directly in a folder."""
    with blaming(path):
        if not path.is_dir():
            path.stat()
            format_of(path)
            return [path]
        if not (files := clouds_in(path)):
            raise CloudError(f"holds no point files ({' '.join(SUFFIXES)})")
        return files


def read_points(path: Path, columns: int | None = None) -> np.ndarray:
    """`columns` is the number of floats a point in a .bin file."""
    with blaming(path):
        check_size(path.stat().st_size)
        match format_of(path):
            case ".bin":
                points = read_binary(path, columns)
            case ".pcd":
                from pc_enhance.io.pcd import read_pcd

                points = read_pcd(path)
            case ".ply":
                points = read_ply(path)
            case ".npy":
                with parsing(".npy file"):
                    # Mapped, so that a header cannot claim more than the file holds.
                    points = np.asarray(np.lib.format.open_memmap(path, "c"))
            case _:
                points = read_text(path)
        as_records(points)
        return points


def write_points(
    path: Path,
    points: np.ndarray,
    like: Path | None = None,
    encoding: str | None = None,
    keep_columns: bool = True,
) -> None:
    """`like` is the input. `encoding` is for PCD and PLY, and `keep_columns` for .bin."""
    with blaming(path):
        suffix = format_of(path)
        with replacing(path) as partial:
            match suffix:
                case ".bin":
                    write_binary(partial, points, keep_columns)
                case ".pcd":
                    from pc_enhance.io.pcd import write_pcd

                    same = like if like and like.suffix.lower() == suffix else None
                    write_pcd(partial, points, same, encoding)
                case ".ply":
                    write_ply(partial, points, as_text=encoding == "ascii")
                case ".npy":
                    with partial.open("wb") as file:
                        np.save(file, points, allow_pickle=False)
                case _:
                    write_text(partial, points)

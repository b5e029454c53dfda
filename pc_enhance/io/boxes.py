"""Box files: one box a line, as `x y z length width height yaw`, and perhaps a class."""

from pathlib import Path

import numpy as np

from pc_enhance.cloud.boxes import as_boxes
from pc_enhance.errors import CloudError
from pc_enhance.io.files import blaming


def read_boxes(path: Path) -> np.ndarray:
    rows = []
    with blaming(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if words := line.partition("#")[0].replace(",", " ").split():
                try:
                    rows.append(np.array(words[:7], float).reshape(7))
                except ValueError:
                    raise CloudError(
                        f"line {number} is not x y z length width height yaw"
                    ) from None
        return as_boxes(rows)


def boxes_for(cloud: Path, file_or_folder: Path) -> np.ndarray:
    """From the file itself, or from the folder's .txt file of the cloud's name."""
    is_folder = file_or_folder.is_dir()
    return read_boxes(file_or_folder / f"{cloud.stem}.txt" if is_folder else file_or_folder)

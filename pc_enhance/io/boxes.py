"""Box files: lines of `x y z length width height yaw class`, or KITTI labels."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from pc_enhance.cloud.boxes import NO_BOXES, Boxes, as_boxes
from pc_enhance.errors import CloudError
from pc_enhance.io.blame import blaming
from pc_enhance.io.cells import is_number, numbers_in
from pc_enhance.io.kitti.calibration import read_calibration
from pc_enhance.io.kitti.labels import (
    class_column,
    labels_by_frame,
    read_tracklets,
)
from pc_enhance.io.limits import check_size
from pc_enhance.io.table import Table, parse_table

_CONTENT = "x y z length width height yaw"
#: What a header may call each column.
_SPELLINGS = (
    ("x",),
    ("y",),
    ("z",),
    ("length", "l", "dx"),
    ("width", "w", "dy"),
    ("height", "h", "dz"),
    ("yaw", "heading"),
    ("class", "label", "type", "category", "name"),
)


class BoxFiles:
    """Finds each cloud's boxes in one file, or in a folder that has a file per cloud or sequence.

    KITTI labels take their calibration from `calib`, a file or folder, or else from the calib/
    beside their own folder or the cloud's.
    """

    def __init__(self, file_or_folder: Path, calib: Path | None = None) -> None:
        for path in filter(None, (file_or_folder, calib)):
            with blaming(path):
                path.stat()
        self._path, self._calib = file_or_folder, calib
        self._read = lru_cache(maxsize=1)(self._parse)

    def of(self, cloud: Path) -> Boxes:
        cloud = cloud.absolute()
        file = self._file_for(cloud)
        boxes = self._read(file, cloud.parent)
        if isinstance(boxes, Boxes):
            return boxes
        if not cloud.stem.isdecimal():
            raise CloudError(f"{file}: labels frames by number, and {cloud.name} is not one")
        return boxes.get(int(cloud.stem), NO_BOXES)

    def files(self, cloud: Path | None = None) -> list[Path]:
        """Those that the boxes of `cloud`, or of any cloud, may come from."""
        if cloud:
            file = self._file_for(cloud.absolute())
            return [file, *self._calibrations(file, cloud.absolute().parent)]
        paths = filter(None, (self._path, self._calib))
        return [
            file for path in paths for file in (path.glob("*.txt") if path.is_dir() else [path])
        ]

    def _file_for(self, cloud: Path) -> Path:
        if not self._path.is_dir():
            return self._path
        stems = (cloud.stem, cloud.stem.removesuffix(".pcd"), cloud.parent.name)
        files = [self._path / (stem + end) for stem in stems for end in (".txt", ".TXT", ".csv")]
        return next((file for file in files if file.is_file()), files[0])

    def _parse(self, file: Path, clouds: Path) -> Boxes | dict[int, Boxes]:
        if file.suffix.lower() == ".xml":
            return read_tracklets(file)
        with blaming(file), file.open("rb") as text:
            check_size(file.stat().st_size)
            table = parse_table(text, _CONTENT, judged_rows=None)
            if (column := class_column(table)) is None:
                return _plain_boxes(table)
            calib = next((p for p in self._calibrations(file, clouds) if p.is_file()), None)
            if calib is None:
                raise CloudError(
                    f"KITTI labels need calib/{file.name} beside their folder, or --calib"
                )
            frames = labels_by_frame(table, read_calibration(calib))
            return frames if column else frames[0]

    def _calibrations(self, file: Path, clouds: Path) -> Iterator[Path]:
        if self._calib:
            yield self._calib / file.name if self._calib.is_dir() else self._calib
        else:
            for folder in (file.absolute().parent.parent, *list(clouds.parents)[:2]):
                yield folder / "calib" / file.name


def read_boxes(path: Path, calib: Path | None = None) -> Boxes:
    """One frame's file."""
    return BoxFiles(path, calib).of(path)


def _plain_boxes(table: Table) -> Boxes:
    order, rows, classes = _column_order(table), [], []
    for number, words in table.rows():
        if len(words) <= max(order[:7]):
            raise CloudError(f"line {number} is not {_CONTENT}")
        rows.append(numbers_in(number, [words[column] for column in order[:7]]))
        # Without a header, a detector's score may come before the class.
        rest = words[order[7] : order[7] + 1] if len(order) > 7 else words[7:]
        classes.append(next((word for word in rest if not is_number(word)), ""))
    return Boxes(as_boxes(rows), tuple(classes))


def _column_order(table: Table) -> list[int]:
    _, names = table.header(("x", "y", "z")) or ("", [])
    order = [next((names.index(s) for s in known if s in names), -1) for known in _SPELLINGS]
    return list(range(7)) if -1 in order[:7] else [column for column in order if column >= 0]

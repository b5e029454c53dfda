"""Opening a bag, or a sequence of point files as if it were one."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from pc_enhance.io.bags.model import Recording
from pc_enhance.io.bags.reader import Bag
from pc_enhance.io.kitti.drives import Drive


def open_recording(
    source: Path | Drive, columns: int | None = None
) -> AbstractContextManager[Recording]:
    if isinstance(source, Path):
        return Bag(source)
    # Only here, because scipy takes a while to load.
    from pc_enhance.io.kitti.recording import DriveRecording

    return nullcontext(DriveRecording(source, columns))

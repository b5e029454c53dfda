"""Writing a trial's clouds as the files and bags that users have."""

from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from pc_enhance.io.files import write_points
from pc_enhance.timing.case import Sample

TOPIC, PERIOD_NS = "/points", 10**8
BAG_FORMATS = ("mcap", "db3")


def store(sample: Sample, count: int, path: Path, form: str) -> None:
    """`count` clouds, going round the sample's. Their boxes go to a folder `boxes` beside them."""
    clouds = islice(cycle(sample.clouds), count)
    if form in BAG_FORMATS:
        return store_bag(clouds, path, form)
    path.mkdir()
    for number, cloud in enumerate(clouds):
        write_points(path / f"{number:06}.{form}", cloud, keep_columns=False)
    if sample.boxes:
        path.with_name("boxes").mkdir()
        for number, boxes in enumerate(islice(cycle(sample.boxes), count)):
            np.savetxt(path.with_name("boxes") / f"{number:06}.txt", boxes, "%g " * 7 + "Car")


def store_bag(clouds: Iterable[np.ndarray], path: Path, form: str) -> None:
    from pc_enhance.io.bags.clouds import cloud_message
    from pc_enhance.io.bags.model import CLOUD_TYPE, STORAGES, Message, Topic
    from pc_enhance.io.bags.types import header, serialize
    from pc_enhance.io.bags.writer import write_bag

    def message(number: int, cloud: np.ndarray) -> Message:
        time_ns = number * PERIOD_NS
        return Message(TOPIC, time_ns, serialize(cloud_message(cloud, header(time_ns, "lidar"))))

    messages = (message(*numbered) for numbered in enumerate(clouds, 1))
    write_bag(path, STORAGES[f".{form}"], [Topic(TOPIC, CLOUD_TYPE, 0)], messages)

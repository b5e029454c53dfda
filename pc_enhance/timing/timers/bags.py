"""Reading or writing the clouds of a whole bag."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np

from pc_enhance.allocator import reuse_large_blocks
from pc_enhance.io.sources import open_source
from pc_enhance.timing.case import Figures, Trial
from pc_enhance.timing.figures import fastest, timed
from pc_enhance.timing.storing import PERIOD_NS, TOPIC, store


def prepare(trial: Trial) -> None:
    if not trial.options["writes"]:
        _write(trial)


def measure(trial: Trial) -> Figures:
    reuse_large_blocks()  # As the command does. The peer gains as much.
    ours, peer = (_write, _peer_write) if trial.options["writes"] else (_read, _peer_read)
    figures = timed(trial, partial(ours, trial)) | {"clouds": trial.options["clouds"]}
    figures["work"] = figures["clouds"]
    return figures | fastest(trial, {"rosbags": partial(peer, trial)})


def _write(trial: Trial) -> None:
    store(trial.sample, trial.options["clouds"], _fresh(trial), trial.options["format"])


def _read(trial: Trial) -> None:
    with open_source(trial.folder / "bag") as source:
        for frame in source:
            frame.read()


def _peer_write(trial: Trial) -> None:
    from rosbags.rosbag2 import StoragePlugin, Writer

    from pc_enhance.io.bags.clouds import cloud_message
    from pc_enhance.io.bags.model import STORAGES
    from pc_enhance.io.bags.types import header, standard_types

    types, message = standard_types(), cloud_message(trial.sample.clouds[0], header(0, "lidar"))
    plugin = StoragePlugin[STORAGES[f".{trial.options['format']}"].upper()]
    with Writer(_fresh(trial), version=8, storage_plugin=plugin) as writer:
        topic = writer.add_connection(TOPIC, message.__msgtype__, typestore=types)
        for number in range(trial.options["clouds"]):
            writer.write(topic, number * PERIOD_NS, types.serialize_cdr(message, topic.msgtype))


def _peer_read(trial: Trial) -> None:
    from rosbags.highlevel import AnyReader

    with AnyReader([trial.folder / "bag"]) as reader:
        for topic, _, data in reader.messages():
            message = reader.deserialize(data, topic.msgtype)
            np.frombuffer(message.data, trial.sample.clouds[0].dtype)  # type: ignore[attr-defined]


def _fresh(trial: Trial) -> Path:
    shutil.rmtree(path := trial.folder / "bag", ignore_errors=True)
    return path

import numpy as np
import pytest

from pc_enhance.cli.main import main


@pytest.fixture(autouse=True)
def own_journal(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("journal")
    monkeypatch.setattr("pc_enhance.io.jobs.journal.cache_folder", lambda: folder)


@pytest.fixture
def command():
    return lambda *arguments: main([str(argument) for argument in arguments])


@pytest.fixture
def scans(tmp_path):
    """Makes a folder of tiny clouds, each filled with its own number plus one."""

    def make(count, folder="in", digits=6):
        (tmp_path / folder).mkdir(parents=True)
        for number in range(count):
            np.full((5, 4), number + 1, "f4").tofile(tmp_path / folder / f"{number:0{digits}}.bin")
        return tmp_path / folder

    return make


@pytest.fixture
def messages():
    """Reads a ROS 2 bag with rosbags alone: for each topic, its times and decoded messages."""
    from rosbags.highlevel import AnyReader

    def read(path):
        found = {}
        with AnyReader([path]) as reader:
            for connection, time_ns, data in reader.messages():
                message = reader.deserialize(data, connection.msgtype)
                found.setdefault(connection.topic, []).append((time_ns, message))
        return found

    return read

import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.convert.converter import default_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pc_enhance.cloud.records import measured
from pc_enhance.errors import CloudError
from pc_enhance.io.bags.clouds import cloud_message
from pc_enhance.io.bags.model import CLOUD_TYPE, Message, Topic
from pc_enhance.io.bags.reader import Bag
from pc_enhance.io.bags.types import build, header, serialize, standard_types
from pc_enhance.io.bags.writer import write_bag
from pc_enhance.io.files import read_points
from pc_enhance.io.sources import open_source
from pc_enhance.simulation.room import room_scan

TICK = 10**8
NOTE = "std_msgs/msg/String"


def cloud(points, time_ns=TICK, topic="/points"):
    return Message(topic, time_ns, serialize(cloud_message(points, header(time_ns, "lidar"))))


def numbered(count, start=0, rows=5):
    return [cloud(np.full((rows, 4), n + 1, "f4"), (n + 1) * TICK) for n in range(start, count)]


def record(path, recorded, storage="sqlite3"):
    names = {message.topic for message in recorded}
    topics = [Topic(name, NOTE if name == "/note" else CLOUD_TYPE, 0) for name in sorted(names)]
    write_bag(path, storage, topics, recorded)
    return path


def note(time_ns):
    return Message("/note", time_ns, serialize(build("std_msgs/String", "hello")))


def numbers(frames):
    return [int(frame.read()["x"][0]) - 1 for frame in frames]


@pytest.mark.parametrize(("name", "storage"), [("a", "sqlite3"), ("a.mcap", "mcap")])
def test_clouds_are_densified_and_the_rest_is_carried(
    tmp_path, command, messages, upsampler, name, storage
):
    scan = room_scan(columns=300)
    record(tmp_path / name, [note(1), cloud(scan), note(2 * TICK)], storage)
    assert command("upsample", tmp_path / name, tmp_path / "out") == 0
    found = messages(tmp_path / "out")
    assert [(time, text.data) for time, text in found["/note"]] == [
        (1, "hello"),
        (2 * TICK, "hello"),
    ]
    ((time, dense),) = found["/points"]
    assert (time, dense.header.stamp.nanosec, dense.header.frame_id) == (TICK, TICK, "lidar")
    assert dense.data.tobytes() == upsampler(scan).tobytes() and dense.width > 2 * scan.size

    # What rosbag2's readers require from Humble on: version 9 has QoS in a form that Humble lacks.
    (about,) = yaml.safe_load((tmp_path / "out/metadata.yaml").read_text()).values()
    assert (about["version"], about["storage_identifier"], about["message_count"]) == (
        8,
        storage,
        3,
    )
    assert all((tmp_path / "out" / file).is_file() for file in about["relative_file_paths"])


def test_the_mcap_library_reads_what_is_written(tmp_path, command):
    assert command("convert", record(tmp_path / "a", numbered(3)), tmp_path / "b.mcap") == 0
    with (tmp_path / "b.mcap").open("rb") as file:
        read = list(make_reader(file, validate_crcs=True).iter_messages())
    assert [message.data for *_, message in read] == [bytes(m.data) for m in numbered(3)]
    assert {(schema.name, schema.encoding) for schema, *_ in read} == {(CLOUD_TYPE, "ros2msg")}


def test_several_topics_are_listed_and_one_can_be_added(
    tmp_path, command, messages, capsys, caplog
):
    bag = record(tmp_path / "a", [*numbered(2), cloud(np.ones((1, 3)), 9 * TICK, "/radar")])
    assert command("upsample", bag, tmp_path / "out") == 1
    assert "--topic: /points (2 clouds), /radar (1 clouds)" in caplog.text
    assert not list(tmp_path.glob("*out"))
    assert command("upsample", bag, tmp_path / "out", "--topic=points", "--output-topic=dense") == 0
    sizes = {topic: len(found) for topic, found in messages(tmp_path / "out").items()}
    assert sizes == {"/points": 2, "/dense": 2, "/radar": 1}


def test_a_damaged_cloud_is_carried_named_and_counted(tmp_path, command, caplog):
    damaged = [m._replace(data=bytes(m.data[:-30])) for m in numbered(5)]
    bag = record(tmp_path / "a", [*damaged, *numbered(6, 5)])
    assert command("upsample", bag, tmp_path / "out") == 1
    assert "/points at 0000000000.100000000: not a readable PointCloud2" in caplog.messages[0]
    assert "5 clouds could not be used" in caplog.text and len(caplog.messages) < 6
    with Bag(tmp_path / "out") as out:
        assert list(out.messages()) == [*damaged, *numbered(6, 5)]


@pytest.mark.parametrize("container", ["a.bag", "a.mcap"])
def test_ros1_messages_take_ros2s_definitions(tmp_path, command, container):
    types, marker_type, own = (
        get_typestore(Stores.ROS1_NOETIC),
        "visualization_msgs/msg/Marker",
        "my/msg/Own",
    )
    types.register(get_types_from_msg("Header header\nint16 level", own))
    marker, mine = default_message(types, marker_type), default_message(types, own)
    marker.text, mine.level, mine.header.frame_id = "Car", 7, "base"
    items = [("marker", marker_type, marker), ("/own", own, mine)]
    if container == "a.bag":
        with rosbag1.Writer(tmp_path / container) as writer:
            for topic, name, message in items:
                connection = writer.add_connection(topic, name, typestore=types, latching=1)
                writer.write(connection, TICK, types.serialize_ros1(message, name))
    else:
        with (tmp_path / container).open("wb") as file:
            writer = McapWriter(file)
            writer.start("ros1")
            for topic, name, message in items:
                text = types.generate_msgdef(name)[0].encode()
                schema = writer.register_schema(name.replace("/msg", ""), "ros1msg", text)
                channel = writer.register_channel(topic, "ros1", schema, {"latching": "1"})
                writer.add_message(channel, TICK, bytes(types.serialize_ros1(message, name)), TICK)
            writer.finish()
    assert command("convert", tmp_path / container, tmp_path / "out") == 0
    ros2 = get_typestore(Stores.ROS2_HUMBLE)
    with Bag(tmp_path / "out") as out:
        data = {message.topic: message.data for message in out.messages()}
        ros2.register(get_types_from_msg(out.topics["/own"].definition, own))
        assert out.topics["/marker"].qos[0].durability.name == "TRANSIENT_LOCAL"
    assert ros2.deserialize_cdr(data["/marker"], marker_type).text == "Car"
    mine = ros2.deserialize_cdr(data["/own"], own)
    assert (mine.level, mine.header.frame_id) == (7, "base")


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_a_split_bag_reads_as_one(tmp_path, storage):
    bag = record(tmp_path / "a", numbered(2), storage)
    (second,) = record(tmp_path / "b", numbered(5, 2), storage).glob("b.*")
    second.rename(bag / second.name)
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
    (about,) = metadata.values()
    about["message_count"] = about["topics_with_message_count"][0]["message_count"] = 5
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    with open_source(bag) as source, pytest.raises(CloudError, match="only 2 of the 5"):
        list(source)
    about["relative_file_paths"].append(second.name)
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    with open_source(bag) as source:
        assert numbers(source) == [0, 1, 2, 3, 4]
    (bag / "metadata.yaml").unlink()
    with open_source(bag) as source:
        assert numbers(source.spread(3)) == [0, 2, 4]


@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_compressed_bags(tmp_path, mode):
    writer = rosbag2.Writer(tmp_path / "a", version=9)
    writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/points", CLOUD_TYPE, typestore=standard_types())
        for _, time_ns, data in numbered(3):
            writer.write(connection, time_ns, data)
    with open_source(tmp_path / "a") as source:
        assert numbers(source) == [0, 1, 2]


def test_a_type_without_a_definition_is_carried(tmp_path, command):
    """As in every sqlite3 bag from before Iron."""
    bag = record(tmp_path / "a.db3", [note(1), *numbered(1)])
    with closing(sqlite3.connect(bag)) as database, database:
        database.execute("UPDATE schema SET schema_version = 3")
        database.execute("UPDATE topics SET type = 'my/msg/Own' WHERE name = '/note'")
    for name in ("b", "c.mcap"):
        assert command("convert", bag, tmp_path / name) == 0
        with Bag(tmp_path / name) as out:
            assert out.topics["/note"].type == "my/msg/Own" and next(out.messages()) == note(1)


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_frames_far_apart_are_sought(tmp_path, storage):
    with open_source(record(tmp_path / "a", [*numbered(201), note(10**12)], storage)) as source:
        assert len(source) == 201 and numbers(source.spread(5)) == [0, 50, 100, 150, 200]
        assert numbers(source.frames([133])) == [133]


@pytest.mark.parametrize("name", ["a.db3", "a.mcap", "a.bag"])
def test_a_bag_that_is_cut_short_leaves_no_output(tmp_path, command, caplog, name):
    record(tmp_path / "whole.db3", numbered(40, rows=500))
    command("convert", tmp_path / "whole.db3", tmp_path / "whole.mcap")
    whole = tmp_path / ("whole.mcap" if name == "a.mcap" else "whole.db3")
    (tmp_path / name).write_bytes(whole.read_bytes()[:200_000])
    assert command("convert", tmp_path / name, tmp_path / "out") == 1
    assert caplog.messages[0].startswith(f"{tmp_path / name}: ") and not list(tmp_path.glob("*out"))


def test_only_an_earlier_output_is_replaced(tmp_path, command, caplog, capsys):
    first, second = record(tmp_path / "a", numbered(1)), record(tmp_path / "b", numbered(2))
    assert command("convert", first, second) == 1 and "not an earlier output" in caplog.text
    assert command("convert", first / "a.db3", first) == 1
    assert "never overwritten" in capsys.readouterr().err
    out = tmp_path / "run #1?%41"
    assert command("convert", first, out) == command("convert", second, out) == 0
    with open_source(out) as source:
        assert numbers(source) == [0, 1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", out.name]


def test_an_empty_folder_is_filled_in_place(tmp_path, command, monkeypatch):
    bag = record(tmp_path / "a", numbered(1))
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    assert command("convert", bag, ".") == command("convert", bag, ".", "--format=mcap") == 0
    assert sorted(map(str, Path().iterdir())) == ["here.mcap", "metadata.yaml"]


def test_a_bags_clouds_as_files(tmp_path, command, caplog):
    bag = record(tmp_path / "a", [*numbered(2), *numbered(2, 1)])
    assert command("convert", bag, tmp_path / "out", "--format", "pcd") == 0
    files = sorted((tmp_path / "out").iterdir())
    assert [file.stem[10:] for file in files] == [".100000000", ".200000000", ".200000000_1"]
    assert [read_points(file)["x"][0] for file in files] == [1, 2, 2]
    assert command("convert", bag, tmp_path / "one.pcd") == 1 and "--format" in caplog.text
    assert command("convert", record(tmp_path / "b", numbered(1)), tmp_path / "one.bin") == 0
    assert np.array_equal(read_points(tmp_path / "one.bin"), np.ones((5, 4)))


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_memory_does_not_grow_with_the_bag(tmp_path, command, storage):
    peaks = []
    for count in (10, 10, 100):
        bag = record(tmp_path / f"in{count}", numbered(count, rows=20_000), storage)
        tracemalloc.start()
        assert command("convert", bag, tmp_path / f"out{count}") == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_every_real_file_keeps_its_points_or_names_the_cause(tmp_path, command, data_dir):
    causes = {"sick": "several cloud topics", "d435": "archive", "cloudini": "one serialized"}
    causes |= {"1713": "no PointCloud2", "metadata": "the bag's folder"}
    files = [f for name in ("lidar", "pcd", "bags") for f in (data_dir / name).rglob("*.*")]
    for number, file in enumerate(filter(Path.is_file, files)):
        if cause := next((text for key, text in causes.items() if file.name.startswith(key)), None):
            with pytest.raises(CloudError, match=cause):
                open_source(file)
            continue
        out = tmp_path / f"{number}.mcap"
        assert command("convert", file, out) == 0
        with open_source(file) as before, open_source(out) as after:
            for old, new in zip(before, after, strict=True):
                assert measured(old.read()).tobytes() == measured(new.read()).tobytes()
        out.unlink()

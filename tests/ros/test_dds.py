import shutil
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from pc_enhance.ros import dds


@pytest.fixture(autouse=True)
def free_space(monkeypatch, tmp_path):
    usage = SimpleNamespace(free=1 << 30)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    monkeypatch.chdir(tmp_path)
    return usage


@pytest.mark.parametrize(
    ("environment", "transports"),
    [
        ({}, ["SHM", "UDPv4"]),
        ({"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp"}, ["SHM", "UDPv4"]),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, ["SHM", "UDPv4"]),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, ["SHM"]),
        # Humble ignores this variable, so it adds no UDP transport for it.
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DISTRO": "humble"}, ["SHM", "UDPv4"]),
        ({"ROS_LOCALHOST_ONLY": "1", "ROS_DISTRO": "humble"}, ["SHM"]),
    ],
)
def test_the_profile_is_set_under_both_names_and_keeps_the_users_reach(environment, transports):
    variables = dds.profile_variables(environment)
    path = variables["FASTDDS_DEFAULT_PROFILES_FILE"]
    assert variables["FASTRTPS_DEFAULT_PROFILES_FILE"] == path
    profile = ElementTree.parse(path)
    assert [entry.text for entry in profile.findall(".//{*}type")] == transports
    assert 2 * int(profile.findtext(".//{*}segment_size")) == dds.ROOM_NEEDED


@pytest.mark.parametrize("name", [*dds.USER_TUNING, "RMW_IMPLEMENTATION"])
def test_the_users_own_settings_win(name):
    assert dds.profile_variables({name: "theirs"}) == {}


def test_a_profile_in_the_working_directory_wins():
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert dds.profile_variables({}) == {}


def test_dockers_default_shared_memory_is_too_small(free_space):
    free_space.free = 64 << 20
    assert dds.profile_variables({}) == {}
    assert "--shm-size" in dds.obstacle_to_profile({})


def test_loopback_drops_every_way_out():
    outward = {
        "ROS_STATIC_PEERS": "robot",
        "ROS_DISCOVERY_SERVER": "robot:11811",
        "FASTDDS_DEFAULT_PROFILES_FILE": "peers.xml",
        "CYCLONEDDS_URI": "peers.xml",
        "RMW_IMPLEMENTATION": "rmw_zenoh_cpp",
    }
    confined = dds.loopback_only(outward | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "A": "b"})
    assert not confined.keys() & outward.keys()
    assert (confined["ROS_AUTOMATIC_DISCOVERY_RANGE"], confined["A"]) == ("LOCALHOST", "b")
    humble = dds.loopback_only({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"})
    assert humble["ROS_LOCALHOST_ONLY"] == "1"

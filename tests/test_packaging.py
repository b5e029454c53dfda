"""What `pip install` puts on a user's machine: a wheel, built from the source distribution."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement

import pc_enhance

ROOT = Path(__file__).parents[1]
LITTER = shutil.ignore_patterns("__pycache__", "build", ".*")


def python(*arguments, **options):
    return subprocess.check_output([sys.executable, *arguments], text=True, **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    work = tmp_path_factory.mktemp("packaging")
    source = work / "source"
    for folder in ("pc_enhance", "trt_plugins", "config", "launch", "resource"):
        shutil.copytree(ROOT / folder, source / folder, ignore=LITTER)
    for name in ("setup.py", "setup.cfg", "pyproject.toml", "package.xml", "MANIFEST.in"):
        shutil.copy(ROOT / name, source)
    python("-c", "from setuptools import build_meta; build_meta.build_sdist('..')", cwd=source)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    # --ignore-installed keeps pip from removing the copy that is under test.
    target = ["--ignore-installed", "--no-compile", "--prefix", work / "prefix"]
    python("-m", "pip", "install", *offline, *target, *work.glob("*.tar.gz"))
    return work / "prefix"


@pytest.fixture(scope="module")
def site(prefix):
    return next(prefix.glob("**/*-packages"))


def files_under(folder):
    return {
        path.relative_to(folder)
        for path in folder.rglob("*")
        if path.is_file() and not LITTER(folder, path.relative_to(folder).parts)
    }


@pytest.mark.parametrize(
    ("source", "target"), [("pc_enhance", "pc_enhance"), ("trt_plugins", "pc_enhance/trt_plugins")]
)
def test_every_file_is_installed(site, source, target):
    assert files_under(ROOT / source) - files_under(site / target) == set()


def test_the_installed_package_runs_and_finds_its_files(prefix, site):
    path = os.pathsep.join([str(site), *filter(None, [os.environ.get("PYTHONPATH")])])
    options = {"cwd": prefix, "env": os.environ | {"PYTHONPATH": path}}
    assert "upsample" in python(next(prefix.glob("**/bin/pc_enhance")), "--help", **options)
    assert list(prefix.glob("**/bin/upsample_node"))
    find = "from pc_enhance.ros import dds; print(dds.config_file('fastdds.xml'), end='')"
    share = next(prefix.glob("**/share/pc_enhance"))
    assert Path(python("-c", find, **options)) == share / "config/fastdds.xml"
    assert (share / "launch/upsample.launch.py").is_file()


def test_a_plain_install_keeps_any_torch_and_brings_no_ros(site):
    (installed,) = distributions(path=[str(site)])
    needed = {r.name: r for r in map(Requirement, installed.requires) if not r.marker}
    assert not needed["torch"].specifier and not needed["numpy"].specifier
    assert not any(name.startswith("ros-") for name in needed)


def test_the_versions_agree():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == pc_enhance.__version__

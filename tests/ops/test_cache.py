import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pc_enhance.errors import BackendError
from pc_enhance.ops.cache import cached_file


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setenv("PC_ENHANCE_CACHE", str(tmp_path / "cache"))

    def numbered():
        time.sleep(0.01)
        numbered.calls += 1
        return f"build {numbered.calls}".encode()

    numbered.calls = 0
    return numbered


def test_each_key_is_built_once_even_by_rivals(build):
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(lambda _: cached_file("a.bin", [1], build), range(4)))
    assert [path.read_text() for path in paths] == ["build 1"]
    assert cached_file("a.bin", [2], build).read_text() == "build 2"
    assert cached_file("a.bin", [1], build, rebuild=True).read_text() == "build 3"


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:3]),
        lambda path: path.write_bytes(b"build 9"),
        lambda path: path.unlink(),
        lambda path: path.with_suffix(".sha256").unlink(),
    ],
)
def test_a_damaged_file_is_rebuilt(build, damage):
    damage(cached_file("a.bin", [1], build))
    assert cached_file("a.bin", [1], build).read_text() == "build 2"


def test_an_unusable_folder_names_the_remedy(build, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(BackendError, match="PC_ENHANCE_CACHE"):
        cached_file("a.bin", [1], build)

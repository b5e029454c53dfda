import ctypes
import os
import shutil
import subprocess

import pytest

from pc_enhance.errors import BackendError
from pc_enhance.ops import native
from pc_enhance.ops.cuda import load_kernels

needs_compiler = pytest.mark.skipif(
    not (native.find_nvcc() and shutil.which("cmake")), reason="needs nvcc and cmake"
)


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PC_ENHANCE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    native.configure(folder, [(8, 7), (9, 0)], tests=True)
    native.cmake("--build", str(folder))
    return folder


@pytest.fixture
def with_headers(build):
    if not (build / "libpc_enhance_plugins.so").exists():
        pytest.skip("needs TensorRT's headers; set TENSORRT_INCLUDE_DIR")
    return build


@needs_compiler
def test_kernels_compile_for_orin_and_hopper(build):
    library = (build / "libpc_enhance_kernels.so").read_bytes()
    assert b"-arch sm_87" in library and b"-arch sm_90" in library


@needs_compiler
def test_plugin_interfaces(with_headers):
    result = subprocess.run([with_headers / "plugins_test"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@needs_compiler
def test_the_runtime_library_is_built_once_and_answers_through_ctypes(monkeypatch):
    path = native.kernel_library((8, 7))
    library = load_kernels(path)
    assert library.pc_enhance_farthest_points_workspace(2, 8192) == 0
    assert library.pc_enhance_farthest_points_workspace(2**15, 2**20) == 2**37
    status = library.pc_enhance_ball_query(None, None, 1, 0, 1, 1, ctypes.c_float(1), None, None)
    assert library.pc_enhance_describe(status) == b"invalid argument"

    monkeypatch.setenv("PATH", os.devnull)
    assert native.kernel_library((8, 7)) == path


@needs_compiler
def test_a_gpu_that_nvcc_does_not_know_is_named():
    with pytest.raises(BackendError, match="compute_12"):
        native.kernel_library((1, 2))


def test_a_missing_compiler_names_the_remedy(monkeypatch):
    monkeypatch.setattr(native, "find_nvcc", lambda: None)
    with pytest.raises(BackendError, match=r"nvcc is missing.*CUDA_HOME"):
        native.kernel_library((8, 7))

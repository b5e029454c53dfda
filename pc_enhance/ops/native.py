"""Compiles trt_plugins/ for this machine's GPU."""

import logging
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

from pc_enhance.errors import BackendError
from pc_enhance.ops.cache import cached_file, digest

_log = logging.getLogger(__name__)


def source_folder() -> Path:
    """trt_plugins/: inside an installed package, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    for folder in (package / "trt_plugins", package.parent / "trt_plugins"):
        if (folder / "CMakeLists.txt").is_file():
            return folder
    raise BackendError(f"the CUDA sources are missing from {package}; reinstall pc_enhance")


def source_digest() -> str:
    folder = source_folder()
    files = [folder / "CMakeLists.txt", *folder.glob("kernels/*"), *folder.glob("plugins/*")]
    return digest(b"".join(file.read_bytes() for file in sorted(files) if file.is_file()))


def find_nvcc() -> str | None:
    # JetPack leaves nvcc off the PATH.
    home = os.environ.get("CUDA_HOME")
    places = [os.environ.get("CUDACXX"), home and f"{home}/bin/nvcc", "nvcc"]
    found = (shutil.which(place) for place in [*places, "/usr/local/cuda/bin/nvcc"] if place)
    return next(filter(None, found), None)


def kernel_library(capability: tuple[int, int]) -> Path:
    """The kernels alone, for a GPU of this compute capability."""
    return _library("pc_enhance_kernels", capability)


def plugin_library(capability: tuple[int, int], tensorrt_version: str) -> Path:
    """The kernels inside their TensorRT plugins."""
    return _library("pc_enhance_plugins", capability, tensorrt_version)


def configure(folder: Path, capabilities: list[tuple[int, int]], tests: bool = False) -> None:
    """Set up a CMake build of trt_plugins/ in `folder`."""
    nvcc = find_nvcc()
    if nvcc is None:
        raise BackendError("nvcc is missing; install the CUDA toolkit, or set CUDA_HOME to it")
    options = {
        "CMAKE_CUDA_COMPILER": nvcc,
        "CMAKE_CUDA_ARCHITECTURES": ";".join(f"{major}{minor}" for major, minor in capabilities),
        "PC_ENHANCE_TESTS": "ON" if tests else "OFF",
    }
    if headers := os.environ.get("TENSORRT_INCLUDE_DIR"):
        options["TENSORRT_INCLUDE_DIR"] = str(Path(headers).absolute())
    definitions = [f"-D{name}={value}" for name, value in options.items()]
    cmake("-S", str(source_folder()), "-B", str(folder), *definitions)


def cmake(*arguments: str) -> None:
    if shutil.which("cmake") is None:
        raise BackendError("cmake is missing; install it with apt or pip")
    result = subprocess.run(
        ["cmake", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if result.returncode:
        _log.error("%s", result.stdout)
        lines = result.stdout.splitlines()
        causes = [line for sign in ("fatal", "error:", "Error") for line in lines if sign in line]
        raise BackendError(
            f"the CUDA sources do not build: {(causes or lines or ['no output'])[0].strip()}; "
            "check that the CUDA toolkit supports this GPU and this C++ compiler"
        )


def _library(target: str, capability: tuple[int, int], tensorrt_version: str = "") -> Path:
    name = f"lib{target}.so"

    def build() -> bytes:
        _log.warning("Compiling %s for sm_%d%d. This happens once.", name, *capability)
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            configure(folder, [capability])
            headers_missing = "TENSORRT_INCLUDE_DIR-NOTFOUND"
            if tensorrt_version and headers_missing in (folder / "CMakeCache.txt").read_text():
                raise BackendError(
                    "TensorRT's headers are missing; install libnvinfer-headers-dev, "
                    "or set TENSORRT_INCLUDE_DIR to the folder of NvInferRuntime.h"
                )
            cmake("--build", temporary, "--target", target)
            return (folder / name).read_bytes()

    key = (source_digest(), capability, tensorrt_version, platform.machine(), platform.libc_ver())
    return cached_file(name, key, build)

"""What this machine offers the back ends."""

import platform
import shutil
from importlib import import_module

import torch

from pc_enhance.backends.gpu import find_gpu
from pc_enhance.errors import BackendError
from pc_enhance.ops.cache import cache_folder
from pc_enhance.ops.native import find_nvcc


def survey() -> dict[str, str]:
    cuda = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
    return {
        "Python": platform.python_version(),
        "CPU": f"{platform.machine()}, {torch.get_num_threads()} threads",
        "GPU": _gpu(),
        "torch": f"{torch.__version__}, built {cuda}",
        "TensorRT": _version("tensorrt", "__version__"),
        "pycuda": _version("pycuda", "VERSION_TEXT"),
        "onnx": _version("onnx", "__version__"),
        "nvcc": find_nvcc() or "none",
        "cmake": shutil.which("cmake") or "none",
        "cache": str(cache_folder()),
    }


def _gpu() -> str:
    try:
        gpu = torch.cuda.get_device_properties(find_gpu())
    except (BackendError, RuntimeError):
        return "none that torch can use"
    return f"{gpu.name}, sm_{gpu.major}{gpu.minor}, {gpu.total_memory / 2**30:.0f} GiB"


def _version(package: str, attribute: str) -> str:
    try:
        return str(getattr(import_module(package), attribute))
    except Exception as error:  # A broken installation can raise anything.
        absent = isinstance(error, ModuleNotFoundError) and error.name == package
        return "none" if absent else f"does not import: {error}"

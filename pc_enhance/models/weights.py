"""Weight files: safetensors, with the model's name, config and format version as metadata."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from pc_enhance.errors import ConfigError, WeightsError
from pc_enhance.models.pufm.lidar import LidarConfig, LidarNet

FORMAT_VERSION = 1
SHIPPED = ("lidar",)
_FOLDER = Path(__file__).parents[1] / "weights"


def load_model(name_or_path: str | Path) -> LidarNet:
    """A shipped model by name, or the model in a weight file: on the CPU, in eval mode."""
    shipped = name_or_path in SHIPPED
    path = _FOLDER / f"{name_or_path}.safetensors" if shipped else Path(name_or_path).expanduser()
    if not path.is_file():
        raise WeightsError(f"{path}: no such weight file; shipped models: {', '.join(SHIPPED)}")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise WeightsError(f"{path}: not a readable safetensors file: {error}") from None

    check_version(path, metadata.get("format_version"), FORMAT_VERSION)
    if metadata.get("model") != "lidar":
        raise WeightsError(f"{path}: holds the unknown model {metadata.get('model')!r}")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise WeightsError(f"{path}: holds weights that are not finite")
    try:
        # Building a network draws random numbers, which would shift the caller's seeded stream.
        with torch.random.fork_rng(devices=[]):
            net = LidarNet(LidarConfig.checked(**json.loads(metadata.get("config", ""))))
        net.load_state_dict(tensors)
    except (ConfigError, json.JSONDecodeError, RuntimeError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise WeightsError(f"{path}: its config and tensors do not fit: {cause}") from None
    return net.eval()


def weight_file_bytes(net: LidarNet) -> bytes:
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "model": "lidar",
        "config": net.config.model_dump_json(),
    }
    return save(
        {name: value.cpu().contiguous() for name, value in net.state_dict().items()}, metadata
    )


def check_version(path: Path, found: object, readable: int) -> None:
    if found is None:
        raise WeightsError(f"{path}: has no format version, so pc_enhance did not write it")
    if str(found) != str(readable):
        raise WeightsError(
            f"{path}: has format version {found}, and this pc_enhance reads {readable}: upgrade it"
        )

"""Weight files: safetensors, with the model's name, config and format version as metadata.

The PUFM authors' .pth files are read too.
"""

import json
from pathlib import Path
from textwrap import shorten

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pc_enhance.errors import ConfigError, WeightsError
from pc_enhance.models.network import KINDS, Kind, Network, kind_of
from pc_enhance.models.pufm.unet import PufmConfig

FORMAT_VERSION = 1
SHIPPED = ("lidar", "surface", "vehicle")
_FOLDER = Path(__file__).parents[1] / "weights"
#: The kind of network, its config as JSON, and its tensors.
_Contents = tuple[Kind, str, dict[str, Tensor]]


def load_model(name_or_path: str | Path) -> Network:
    """A shipped model by name, or the model in a weight file: on the CPU, in eval mode."""
    shipped = name_or_path in SHIPPED
    path = _FOLDER / f"{name_or_path}.safetensors" if shipped else Path(name_or_path).expanduser()
    if not path.is_file():
        raise WeightsError(f"{path}: no such weight file; shipped models: {', '.join(SHIPPED)}")
    read = _read_state_dict if path.suffix.lower() in (".pth", ".pt") else _read_safetensors
    kind, config, tensors = read(path)
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise WeightsError(f"{path}: holds weights that are not finite")
    try:
        # Building a network draws random numbers, which would shift the caller's seeded stream.
        with torch.random.fork_rng(devices=[]):
            net = kind.build(kind.config.checked(**json.loads(config)))
        net.load_state_dict(tensors)
    except (ConfigError, json.JSONDecodeError, RuntimeError, TypeError) as error:
        cause = shorten(str(error), 300, placeholder=" ...")
        raise WeightsError(f"{path}: its config and tensors do not fit: {cause}") from None
    return net.eval()


def _read_safetensors(path: Path) -> _Contents:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise WeightsError(f"{path}: not a readable safetensors file: {error}") from None
    check_version(path, metadata.get("format_version"), FORMAT_VERSION)
    if metadata.get("model") not in KINDS:
        raise WeightsError(f"{path}: holds the unknown model {metadata.get('model')!r}")
    return KINDS[metadata["model"]], metadata.get("config", ""), tensors


def _read_state_dict(path: Path) -> _Contents:
    """One of the PUFM authors' checkpoints. Pickled code in it is refused, and never run."""
    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # A damaged pickle can raise anything.
        raise WeightsError(f"{path}: is damaged, or holds more than plain tensors") from None
    is_plain = isinstance(tensors, dict) and all(isinstance(x, Tensor) for x in tensors.values())
    if not is_plain or "sa1.conv_blocks.0.0.weight" not in tensors:
        raise WeightsError(f"{path}: is not a state dict of the PUFM authors' networks")
    config = PufmConfig(attention="attn.q_conv.weight" in tensors)
    return KINDS["pufm"], config.model_dump_json(), tensors


def weight_file_bytes(net: Network) -> bytes:
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "model": kind_of(net),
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

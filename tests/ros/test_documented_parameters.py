"""config.py is the truth; the parameter file and the manual must agree with it."""

import re
from pathlib import Path

import yaml

from pc_enhance.config import LiveUpsampleConfig, NodeConfig, UpsampleConfig

ROOT = Path(__file__).parents[2]
DEFAULTS = LiveUpsampleConfig().model_dump() | NodeConfig().model_dump()


def parameters(text):
    return yaml.safe_load(text)["/**"]["ros__parameters"]


def test_the_parameter_file_holds_the_defaults():
    text = (ROOT / "config/upsample.yaml").read_text()
    assert parameters(text) == {k: v for k, v in DEFAULTS.items() if v is not None}


def test_the_parameter_file_has_a_valid_example_of_each_unset_parameter():
    text = (ROOT / "config/upsample.yaml").read_text()
    values = parameters(re.sub(r"# (\w+: [\[\d])", r"\1", text))
    assert values.keys() == DEFAULTS.keys()
    UpsampleConfig.checked(**{name: values[name] for name in UpsampleConfig.model_fields})


def test_the_manual_gives_every_default():
    section = (ROOT / "docs/nodes.md").read_text().split("## Parameters")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| (?:`(.*?)`|unset) \|", section, re.MULTILINE)
    assert {name: yaml.safe_load(default) for name, default in rows} == DEFAULTS


def test_the_depth_camera_file_is_valid():
    values = parameters((ROOT / "config/upsample_rgbd.yaml").read_text())
    assert LiveUpsampleConfig.checked(**values).model == "surface"

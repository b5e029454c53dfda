"""pc_enhance/config is the truth; the parameter files and the manual must agree with it."""

import re
from pathlib import Path

import pytest
import yaml

from pc_enhance.config import CompleteConfig, LiveUpsampleConfig, NodeConfig
from pc_enhance.config.enhance import EnhanceConfig
from pc_enhance.config.node import CompletingNodeConfig

ROOT = Path(__file__).parents[2]
GROUPS = {
    "upsample": (LiveUpsampleConfig, NodeConfig),
    "complete": (CompleteConfig, CompletingNodeConfig),
    "enhance": (EnhanceConfig, CompletingNodeConfig),
}


def defaults(node):
    return {name: value for group in GROUPS[node] for name, value in group()}


def parameters(text):
    return yaml.safe_load(text)["/**"]["ros__parameters"]


@pytest.mark.parametrize("node", ["upsample", "complete"])
def test_the_parameter_file_has_every_default_and_an_example_of_the_rest(node):
    text = (ROOT / f"config/{node}.yaml").read_text()
    assert parameters(text) == {k: v for k, v in defaults(node).items() if v is not None}
    values = parameters(re.sub(r"# (\w+: [\[\d])", r"\1", text))
    assert values.keys() == defaults(node).keys()
    for group in GROUPS[node]:
        group.checked(**{name: values[name] for name in group.model_fields})


def test_the_file_of_both_holds_defaults():
    values = parameters((ROOT / "config/enhance.yaml").read_text())
    assert values.items() <= defaults("enhance").items()


@pytest.mark.parametrize(
    ("node", "headings"),
    [
        ("upsample", ["Every node", "Densifying"]),
        ("complete", ["Every node", "Completing"]),
    ],
)
def test_the_manual_gives_every_default(node, headings):
    page = (ROOT / "docs/parameters.md").read_text()
    tables = "".join(page.split(f"## {heading}")[1].split("\n## ")[0] for heading in headings)
    rows = re.findall(r"^\| `(\w+)` \| (?:`(.*?)`|unset) \|", tables, re.MULTILINE)
    assert {name: yaml.safe_load(default) for name, default in rows} == defaults(node)


def test_the_depth_camera_file_is_valid():
    values = parameters((ROOT / "config/upsample_rgbd.yaml").read_text())
    assert LiveUpsampleConfig.checked(**values).model == "surface"


def test_the_manual_says_which_parameters_a_running_node_refuses():
    pytest.importorskip("rclpy")
    from pc_enhance.ros.parameters import READ_AT_CONFIGURE, READ_AT_START

    page = (ROOT / "docs/parameters.md").read_text()
    for names, effect in ((READ_AT_CONFIGURE, "At configure"), (READ_AT_START, "When the process")):
        (cell,) = re.findall(rf"^\| (.*?) \| {effect}", page, re.MULTILINE)
        assert set(re.findall(r"`(\w+)`", cell)) == set(names)

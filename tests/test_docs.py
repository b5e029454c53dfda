"""The manual agrees with itself and with the command."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from pc_enhance.cli.main import build_parser
from pc_enhance.cli.options import with_origin_joined
from pc_enhance.config.player import PlayerConfig

ROOT = Path(__file__).parents[1]
PAGES = sorted(p for at in ("", "docs", "pc_enhance/weights") for p in (ROOT / at).glob("*.md"))
CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", CODE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", CODE.sub("", page.read_text()))
    for name, _, anchor in (target.partition("#") for target in targets if "://" not in target):
        yield (page.parent / name).resolve() if name else page, anchor


@every_page
def test_every_link_resolves(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {target for target, _ in links(page) if target in PAGES} - set(reached)
    assert set(PAGES) - set(reached) <= {ROOT / "CHANGELOG.md"}


def test_the_command_takes_every_line_that_is_shown():
    code = "\n".join(block for page in PAGES for block in CODE.findall(page.read_text()))
    lines = re.findall(r"(?:^|-m )pc_enhance (.*)", code.replace("\\\n", ""), re.MULTILINE)
    parser = build_parser()
    assert len(lines) > 30
    for line in lines:
        assert parser.parse_args(with_origin_joined(shlex.split(line, comments=True))).run


def test_the_kitti_page_gives_the_players_defaults():
    page = (ROOT / "docs/kitti.md").read_text()
    shown = dict(re.findall(r"^\| `(\w+)` \| (\w[\w.]*) \|", page, re.MULTILINE))
    for name, field in PlayerConfig.model_fields.items():
        assert f"`{name}`" in page
        if field.default and not field.is_required():
            assert yaml.safe_load(shown[name]) == field.default


def test_the_training_page_names_every_shipped_config():
    pages = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("training", "pufm"))
    configs = {path.stem for path in (ROOT / "pc_enhance/training/configs").glob("*.yaml")}
    assert configs <= set(re.findall(r"\w+", pages))


def test_the_training_page_names_every_setting():
    from pc_enhance.training.recipe import RECIPES

    tables = (ROOT / "docs/training.md").read_text().split("## Config")[1]
    settings = {name for recipe in RECIPES.values() for name in recipe.model_fields}
    assert settings <= set(re.findall(r"`(\w+)`", tables))

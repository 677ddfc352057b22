"""The manual: its links, and the pages that repeat what the code knows."""

import re
from pathlib import Path

import click
import pytest

from builds import catalog
from builds.recipes import files, presets
from builds.recipes.checks import check
from builds.recipes.recipe import KEYS, Cuda, keys_of
from tfwizard.cli import main

pytestmark = pytest.mark.unit

CHECKOUT = Path(__file__).parents[2]
DOCS = CHECKOUT / "docs"
PAGES = sorted([*CHECKOUT.glob("*.md"), *DOCS.rglob("*.md")])


def first_cells(text):
    return " ".join(re.findall(r"(?m)^\| (`.*?) \|", text))


def test_commands_md_has_every_command_with_exactly_its_options():
    sections = re.split(r"(?m)^### `([\w-]+)", (DOCS / "commands.md").read_text())[1:]
    documented = {
        name: set(re.findall(r"--[\w-]+", first_cells(text)))
        for name, text in zip(sections[::2], sections[1::2], strict=True)
    }
    context = click.Context(main)
    assert documented == {
        name: {
            parameter.opts[0]
            for parameter in main.get_command(context, name).params
            if isinstance(parameter, click.Option) and not parameter.hidden
        }
        for name in main.list_commands(context)
    }


def test_recipes_md_has_every_key_feature_and_preset_and_an_example_that_is_fine():
    text = (DOCS / "recipes.md").read_text()
    names = {*KEYS, *keys_of(Cuda), *catalog.features(), *presets.presets()}
    assert names <= set(re.findall(r"`(.*?)`", first_cells(text)))
    example = re.search(r"(?s)```toml\n(.*?)```", text)[1]
    assert check(files.parse_recipe(example.encode())).verdict == "fine"


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_leads_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []

"""The manual pages that repeat what the code knows."""

import re
from pathlib import Path

import click

from builds import catalog
from builds.recipes import files, presets
from builds.recipes.checks import check
from builds.recipes.resolve import CUDA_READERS, READERS
from tfwizard.cli import main

DOCS = Path(__file__).parents[2] / "docs"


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
    names = {*READERS, *CUDA_READERS, *catalog.features(), *presets.presets()}
    assert names <= set(re.findall(r"`(.*?)`", first_cells(text)))
    example = re.search(r"(?s)```toml\n(.*?)```", text)[1]
    assert check(files.parse_recipe(example.encode())).verdict == "fine"

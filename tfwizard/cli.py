"""The `tfwizard` command. Each subcommand is the `command` of a module in `tfwizard.commands`."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from builds.core.errors import BadInput, UserFacingError
from tfwizard import commands


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Shows an error that is meant for people without a traceback, and exits with its status."""
    try:
        yield
    except UserFacingError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except Exception as error:
        from builds.core import full_disk  # it loads the settings, which not all commands need

        if not full_disk.caused(error):
            raise
        sys.exit(f"Error: The disk is full: {error}. Free some space.")


class Commands(click.Group):
    """Imports only the command that is asked for, so that `check` does not wait for Django."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(commands.__path__)
        return sorted(module.name.removesuffix("_").replace("_", "-") for module in modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = "import_" if cmd_name == "import" else cmd_name.replace("-", "_")
        command: click.Command = importlib.import_module(f"{commands.__name__}.{module}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with exit_on_error():
            return super().invoke(ctx)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tfwizard")
def main() -> None:
    """Build TensorFlow from source, and get a verified wheel."""

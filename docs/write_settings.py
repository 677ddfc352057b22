"""Writes settings.md from builds/core/settings.py. Run it with `make docs`."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from builds.core.settings import Group, Settings

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """\
<!-- `make docs` writes this page from builds/core/settings.py. Make changes there. -->

# Settings

Settings are environment variables, read when a process starts. Their names and meanings are stable.
A value that cannot be used stops the command with a message that names it. An empty value means the
default, and blanks around a value are ignored. A switch is `1` or `0`; `true`, `yes`, `on`,
`false`, `no` and `off` work too, in any case. One MB is 1,048,576 bytes.

`tfwizard up` passes its settings to the worker that it starts, except the database, the secret key
and mail."""


def page() -> str:
    groups = [group for group in Settings.__bases__ if issubclass(group, Group)]
    return "\n\n".join([INTRODUCTION, *map(_section, groups)]) + "\n"


def _section(group: type[Group]) -> str:
    lines = [f"## {inspect.getdoc(group)}", "", "| Name | Default | Meaning |", "|---|---|---|"]
    descriptions = dict(_descriptions(group))
    for name, field in group.model_fields.items():
        meaning = descriptions[name]
        if get_origin(field.annotation) is Literal:
            *others, last = (f"`{choice}`" for choice in get_args(field.annotation))
            meaning += f" Use {', '.join(others)} or {last}."
        lines.append(f"| `{field.alias}` | {_default(field)} | {meaning} |")
    return "\n".join(lines)


def _descriptions(group: type[Group]) -> Iterator[tuple[str, str]]:
    """Pydantic can read these docstrings too, but then every command would wait for that."""
    [definition] = ast.parse(inspect.getsource(group)).body
    assert isinstance(definition, ast.ClassDef)
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                yield name, " ".join(text.split())


def _default(field: FieldInfo) -> str:
    if field.annotation is bool:
        return "on" if field.default else "off"
    return "not set" if field.default in (None, "", ()) else f"`{field.default}`"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

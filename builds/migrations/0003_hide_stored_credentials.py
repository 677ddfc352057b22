"""Brings the rows of the first release up to date. It uses no code that may change later."""

import json
import mmap
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations

NAME = r"(?:\w*_)?(?:token|secret|password|passwd|pass|key|apikey|credentials?|auth)(?:_\w*)?"
IN_ADDRESS = (
    r"(?i)\b(?:http|grpc)s?://([^/\s?#]+)@",
    r"://[^\s?#]*\?(?!(?:(?:ref|ref_type|at|id|h|sha|path|format|raw|version)=[^&]*&?)+$)([^\s#]+)",
)
IN_FLAG = (
    r"^--\w+_header=[^=]+=(.+)",
    rf"(?i)(?:^--\w+_env=|^--define=|(?:^|=)-D){NAME}=(.{{6,}})",
)
TEXT_COLUMNS = {
    "Build": ("recipe_data", "findings", "message", "remedy"),
    "Attempt": ("plan_data", "recoveries_data", "message", "remedy"),
    "Artifact": ("recipe_data",),
    "TeamPreset": ("recipe_data",),
    "Matrix": ("recipe_data", "cells_data"),
}


def credentials_in(recipe: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each as the text that holds it, and itself. The text keeps a short one apart."""
    source = recipe["source"] if isinstance(recipe.get("source"), dict) else {}
    addresses = [source.get("git"), source.get("archive")]
    addresses += [override.get("url") for override in recipe.get("overrides", ())]
    flags = [*recipe.get("bazel_flags", ()), *recipe.get("compiler_flags", ())]
    for texts, patterns in ((addresses, IN_ADDRESS), (flags, IN_FLAG + IN_ADDRESS)):
        for text in filter(None, texts):
            for pattern in patterns:
                for match in re.finditer(pattern, text):
                    yield text[max(match.start(1) - 3, 0) : match.end()], match[1]


def replace_in_row(row: Any, swaps: dict[str, str]) -> None:
    for column in TEXT_COLUMNS[type(row).__name__]:
        text = json.dumps(getattr(row, column))
        for old, new in swaps.items():
            text = text.replace(json.dumps(old)[1:-1], json.dumps(new)[1:-1])
        setattr(row, column, json.loads(text))
    row.save()


def mask_in_log(path: Path, found: list[tuple[str, str]]) -> None:
    """In place and at the same length, as stages point into a log by offset."""
    with suppress(FileNotFoundError, ValueError), path.open("rb+") as file:
        with mmap.mmap(file.fileno(), 0) as log:
            for context, secret in found:
                old = context.encode()
                new = old.replace(secret.encode(), b"*" * len(secret.encode()))
                for match in list(re.finditer(re.escape(old), log)):
                    log[match.start() : match.end()] = new


def hide_credentials(apps: Apps, schema_editor: object) -> None:
    kept, placeholders = apps.get_model("builds", "RecipeSecret").objects, dict[str, str]()
    for name in ("Build", "TeamPreset", "Matrix", "Artifact"):
        table = apps.get_model("builds", name).objects
        rows = table.values_list("pk", "recipe_data").iterator()
        for pk, found in [(pk, found) for pk, data in rows if (found := [*credentials_in(data)])]:
            row, swaps = table.get(pk=pk), {}
            for context, secret in found:
                hidden = placeholders.setdefault(secret, f"hidden-{secrets.token_hex(6)}")
                swaps[context] = hidden.join(context.rsplit(secret, 1))
                if name != "Artifact":
                    kept.get_or_create(owner_id=row.owner_id, placeholder=hidden, value=secret)
            replace_in_row(row, swaps)
            for attempt in row.attempts.all() if name == "Build" else ():
                replace_in_row(attempt, swaps)
                mask_in_log(Path(settings.DATA, "logs", str(pk), f"{attempt.number}.log"), found)


def fill_new_columns(apps: Apps, schema_editor: object) -> None:
    tokens = apps.get_model("builds", "Token").objects
    tokens.filter(owner=None, name="Workers beside the server").update(managed=True)
    wheels = apps.get_model("builds", "Artifact").objects
    for pk, needs in list(wheels.values_list("pk", "verification_data__needs")):
        if found := re.match(r"2\.(\d{1,3})", (needs or {}).get("glibc", "")):
            wheels.filter(pk=pk).update(glibc_minor=int(found[1]))
    # Lite's build files add -msse4.2, whatever its uploader said.
    lite = {"project": "tflite-runtime", "variant__endswith": ".uploaded", "cpu_extensions": ""}
    targets = apps.get_model("builds", "Target").objects.filter(**lite, platform="linux-x86_64")
    targets.filter(cpu__in=("x86-64", "nocona", "core2")).update(cpu_extensions="sse4.2")


class Migration(migrations.Migration):
    dependencies = [("builds", "0002_withdrawals_and_secrets")]
    # A restore goes back only in a database that is empty.
    operations = [
        migrations.RunPython(hide_credentials, migrations.RunPython.noop),
        migrations.RunPython(fill_new_columns, migrations.RunPython.noop),
    ]

import json
import sys
import textwrap
from collections.abc import Iterator
from typing import Any, BinaryIO

import click

from builds.core.errors import BadInput
from builds.recipes import changes, files, hardware, lookup, pasted
from builds.recipes.checks import Finding, Fix, Report, check
from builds.recipes.facts import WorkerFacts
from builds.recipes.recipe import Recipe

THIS_MACHINE = "local"
COLOURS = {"fine": "green", "cured": "green", "warn": "yellow", "refuse": "red"}
MEANINGS = {
    "fine": "nothing is known against this build",
    "warn": "it is untested, or needs a workaround",
    "refuse": "it is known not to work (`tfwizard build --force` overrules that)",
}


@click.command()
@click.argument("recipe")
@click.option(
    "--worker",
    metavar="NAME",
    help=f"Also check memory, disk and tools: `{THIS_MACHINE}`, or a worker of --server.",
)
@click.option("--server", metavar="URL", help="The server of --worker, with TFWIZARD_TOKEN.")
@click.option(
    "--target",
    type=click.File("rb"),
    help="Output of lscpu, nvidia-smi and the like, from the machine that will use the wheel.",
)
@click.option("--jobs", type=click.IntRange(1, 1024), help="How many compiles would run at once.")
@click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
def command(
    recipe: str,
    worker: str | None,
    server: str | None,
    target: BinaryIO | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Say whether a build can work, and how to fix it. Exits 1 if it is refused.

    RECIPE is a file or a preset's name.
    """
    loaded = files.load(recipe)
    machine = hardware.parse(pasted.read_file(target)) if target else None
    report = check(loaded.recipe, _facts(worker, server), jobs=jobs or loaded.jobs, target=machine)
    if as_json:
        more = {"evidence": lookup.evidence(loaded.recipe).mark, "recipe": loaded.recipe.as_data()}
        click.echo(json.dumps(report.model_dump(mode="json") | more, indent=2))
    else:
        click.echo(_described(report, loaded.recipe))
    sys.exit(1 if report.refusals else 0)


def _facts(worker: str | None, server: str | None) -> WorkerFacts | None:
    if worker is None:
        if server:
            raise BadInput("no-worker", "--server is used only with --worker.", "Name a worker.")
        return None
    if server:
        from tfwizard.client.api import workers_of

        known = workers_of(server)
        if worker not in known:
            remedy = f"It has {', '.join(known) or 'none'}."
            raise BadInput("unknown-worker", f"{server} has no worker {worker}.", remedy)
        return known[worker]
    if worker != THIS_MACHINE:
        remedy = f"Add --server URL, or use --worker {THIS_MACHINE} for this machine."
        raise BadInput("no-server", f"Only a server knows the worker {worker}.", remedy)
    from builds.worker import machine

    return machine.describe()


def _described(report: Report, recipe: Recipe) -> str:
    verdict = click.style(report.verdict, fg=COLOURS[report.verdict], bold=True)
    mark, meaning = lookup.evidence(recipe)
    summary = f"{verdict}: {MEANINGS[report.verdict]}.\nEvidence: {mark}. {meaning}"
    given = changes.editable_data(recipe)
    return "\n\n".join([*(_paragraph(finding, given) for finding in report.findings), summary])


def _paragraph(finding: Finding, given: dict[str, Any]) -> str:
    word = "cured" if finding.cured else finding.level
    level = click.style(word, fg=COLOURS[word], bold=True)
    lines = textwrap.wrap(finding.message, 96, break_long_words=False, break_on_hyphens=False)
    if finding.cured:
        lines.append(f"To switch it off: cures.{finding.cure} = false")
    for fix in finding.fixes:
        lines += [f"Fix: {fix.label}", *(f"     {edit}" for edit in _edits(fix, given))]
    return "\n  ".join([f"{level} {finding.field} [{finding.code}]", *lines])


def _edits(fix: Fix, given: dict[str, Any]) -> Iterator[str]:
    """In the words of a recipe file, and only those that change this one."""
    for key, new in fix.changes.items():
        if changes.changed(given, {key: new}) != given:
            yield f"leave out {key}" if new is None else f"{key} = {_as_toml(new)}"
    if fix.jobs:
        yield f"--jobs {fix.jobs}"


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_as_toml(one)}' for key, one in value.items() if one)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    return json.dumps(value)

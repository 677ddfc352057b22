"""Downloads all that a recipe needs, without compiling, and writes it as a bundle."""

import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from builds.core import versions
from builds.core.errors import BadInput
from builds.core.folders import cache_folder
from builds.plans.steps import Fetch, Install, Plan, Run, RunBazel, expand
from builds.protocol.events import Assignment, Reporter
from builds.recipes import changes, credentials
from builds.recipes.checks import check
from builds.recipes.recipe import Recipe
from builds.worker import artifacts, bundles, cache, pypi, sandbox, toolchains, uncollected, verify
from builds.worker.attempt import Attempt
from builds.worker.machine_options import BUNDLED_WHEELS
from builds.worker.pipeline import Narrator, with_hidden_credentials
from builds.worker.run_context import RunContext
from builds.worker.sandbox import Mount, Sandbox
from builds.worker.workspace import workspace

OLDEST_BAZEL = "0.15.0"  # with a repository cache


def collect(
    recipe: Recipe, out: Path, reporter: Reporter, more: Callable[[RunContext], object]
) -> list[str]:
    """`more` asks for whatever else should travel. Returns what could not be collected."""
    _require_collectable(recipe)
    # This machine's memory and tools say nothing about the one that will build.
    assignment = with_hidden_credentials(Assignment(build=0, recipe=recipe, overruled=True))
    reporter = narrator = Narrator(reporter, assignment.secrets)
    recipe, context = assignment.recipe, narrator.context
    with workspace(context) as space, cache.recording() as used:
        # An empty cache, so that it ends up with this recipe's dependencies alone.
        downloaded = space.folder / "cache"
        downloaded.mkdir()
        attempt = Attempt(assignment, reporter, reporter.report, space)
        attempt.prepare(Mount(downloaded, writable=True))
        lacking = list(uncollected.of_recipe(recipe, attempt))
        if recipe.source != "debian":
            with attempt.sandbox(Mount(downloaded, writable=True)) as box:
                _fetch_with_bazel(attempt, box)
                lacking += uncollected.by_bazel(attempt, box)
            _fetch_locked_packages(attempt, downloaded / BUNDLED_WHEELS)
        cache.remove_tree(downloaded / "disk")
        verify.prefetch(attempt.plan.recipe, context)
        artifacts.cuobjdump(recipe, attempt.tools, context)
        if sys.platform == "linux":
            sandbox.installed_bubblewrap(context)
        more(context)
        named = {entry.relative_to(cache_folder()).as_posix(): entry for entry in used}
        folders = {
            name: entry for name, entry in named.items() if re.fullmatch(bundles.ENTRY, name)
        }
        context.print(f"Writing {out}")
        folders[bundles.COMPILE] = downloaded
        bundles.write(out, recipe, folders, _addresses(attempt.plan), context)
    return lacking


def _require_collectable(recipe: Recipe) -> None:
    if recipe.route != "bazel":
        raise BadInput(
            "cannot-bundle",
            f"The {recipe.route} route downloads by itself as it compiles, so it has no bundle.",
            "Use a proxy, or override its dependencies.",
        )
    if not versions.at_least(str(recipe.bazel), "0.15"):
        newer = changes.apply(recipe, {"bazel": OLDEST_BAZEL})
        works = not any(one.field == "bazel" for one in check(newer, find_fixes=False).refusals)
        raise BadInput(
            "cannot-bundle",
            f"Bazel {recipe.bazel} cannot keep its downloads for another machine.",
            f"Choose Bazel {OLDEST_BAZEL}, or use a proxy."
            if works
            else f"TensorFlow {recipe.tensorflow} does not load in one that can. Use a proxy.",
        )


def _fetch_with_bazel(attempt: Attempt, box: Sandbox) -> None:
    """Analysis fetches just what these options need, where `bazel fetch` would take all."""
    attempt.run_stage("configure", box)
    for step in (*attempt.plan.steps_in("preflight"), *attempt.plan.steps_in("compile")):
        assert not isinstance(step, Install)
        if not isinstance(step, Run):
            attempt.files.execute(step)
        elif isinstance(step, RunBazel) and step.command == "build":
            attempt.recovering(partial(attempt.run_command, step.analysis_only(), box))


def _fetch_locked_packages(attempt: Attempt, folder: Path) -> None:
    """From 2.14 Bazel runs pip on the tree's lock file, past its own cache."""
    python = attempt.plan.recipe.python
    lock = attempt.files.path(f"$SRC/requirements_lock_{python.replace('.', '_')}.txt")
    if not lock.is_file():
        return
    attempt.context.print(f"Downloading the packages of {lock.name}")
    program = toolchains.python(python, attempt.context).folder / toolchains.PYTHON
    argv = ["download", "--no-deps", "--prefer-binary", "--dest", str(folder), "-r", str(lock)]
    attempt.recovering(lambda: pypi.run_pip(program, argv, attempt.context))


def _addresses(plan: Plan) -> set[str]:
    """What the checks of an offline worker may take as within reach."""
    setups = [each for step in plan.steps if isinstance(step, Install) for each in step.setup]
    fetches = [step for step in (*plan.steps, *setups) if isinstance(step, Fetch)]
    urls = {expand(step.url, {}) for step in fetches if not step.url.startswith("$")}
    npm = {f"npm:{step.npm}" for step in plan.steps if isinstance(step, Install) and step.npm}
    return {credentials.bare(url) for url in urls} | npm

"""`plan(recipe, facts)`: a pure function from what is wanted to the steps that make it."""

import re
from collections.abc import Sequence
from typing import Protocol

from builds import catalog
from builds.catalog.compilers import Compiler
from builds.plans import patching, sources
from builds.plans.context import Context
from builds.plans.routes import bazel_linux, ios_makefile, macos_bazel, windows_bazel, windows_cmake
from builds.plans.steps import STAGES, Install, Plan, Step
from builds.recipes import credentials, defaults, failures
from builds.recipes.checks import default_jobs
from builds.recipes.checks.obtainable import nearest_bazel
from builds.recipes.facts import TreeFacts, WorkerFacts
from builds.recipes.recipe import Recipe


class Route(Protocol):
    """A module in `routes`. The tree, its patches and its overrides are planned for it."""

    def steps(self, context: Context) -> Sequence[Step]: ...

    def notes(self, context: Context) -> Sequence[str]: ...


ROUTES: dict[tuple[str, str], Route] = {
    ("bazel", "linux"): bazel_linux,
    ("bazel", "macos"): macos_bazel,
    ("bazel", "windows"): windows_bazel,
    ("cmake", "windows"): windows_cmake,
    ("makefile", "ios"): ios_makefile,
}


def plan(
    recipe: Recipe,
    worker: WorkerFacts | None = None,
    tree: TreeFacts | None = None,
    jobs: int | None = None,
) -> Plan:
    if worker and worker.platform.partition("-")[0] != _host_system(recipe):
        worker = None  # it can only export this plan
    context = Context(
        recipe=resolved(recipe, worker, tree),
        worker=worker,
        tree=tree,
        jobs=jobs or default_jobs(recipe, worker),
        own_compiler=_own_compiler(recipe, worker),
    )
    route = ROUTES[recipe.route, recipe.platform.partition("-")[0]]
    steps = [sources.tree(recipe), *patching.steps(context.recipe, tree), *route.steps(context)]
    steps = [_with_packages_of_cures(step, context.recipe) for step in steps]
    return Plan(
        recipe=context.recipe,
        jobs=context.jobs,
        steps=tuple(sorted(steps, key=lambda step: STAGES.index(step.stage))),
        notes=(*route.notes(context), *_notes_on_credentials(recipe)),
    )


def resolved(recipe: Recipe, worker: WorkerFacts | None, tree: TreeFacts | None) -> Recipe:
    """`native` and `system` get names, so that a shared cache never serves another machine's.
    Only the cures that this worker needs are left."""
    if (pinned := defaults.bazel_for_tree(recipe, tree)) and pinned != recipe.bazel:
        bazel = (worker and nearest_bazel(pinned, worker)) or pinned
        recipe = recipe.model_copy(update={"bazel": bazel})
    recipe = failures.for_plan(recipe, worker)
    changes = {}
    if worker and recipe.cpu == "native" and worker.platform == recipe.platform:
        changes["cpu"] = worker.cpu
    if worker and recipe.compiler == "system" and worker.system_compiler:
        changes["compiler"] = worker.system_compiler
    return recipe.model_copy(update=changes)


def _with_packages_of_cures(step: Step, recipe: Recipe) -> Step:
    if not isinstance(step, Install):
        return step
    added = [spec for cure in failures.applied(recipe) for spec in cure.packages.get(step.name, ())]
    by_package = {re.split(r"[=<>! ]", spec)[0]: spec for spec in (*step.conda, *added)}
    return step.model_copy(update={"conda": tuple(by_package.values())}) if added else step


def _notes_on_credentials(recipe: Recipe) -> list[str]:
    return [
        f"{name} stands for a credential. A worker fills it in. In a script, put yours there."
        for name in sorted(credentials.placeholders(recipe))
    ]


def _host_system(recipe: Recipe) -> str:
    return "macos" if recipe.platform == "ios" else recipe.platform.partition("-")[0]


def _own_compiler(recipe: Recipe, worker: WorkerFacts | None) -> str | None:
    installed = worker.compilers if worker else {}
    if recipe.compiler == "system":
        return installed.get(worker.system_compiler or "" if worker else "", "/usr/bin/gcc")
    if catalog.conda_has_compiler(recipe.compiler, recipe.platform):
        return None
    wanted = Compiler.named(recipe.compiler)
    fitting = (
        path
        for name, path in installed.items()
        if Compiler.named(name).is_in(wanted.family, wanted.version)
    )
    return next(fitting, f"/usr/bin/{recipe.compiler}")

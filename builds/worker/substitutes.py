"""Another minor version of CUDA, for a channel that lacks part of the default one."""

from collections.abc import Callable, Iterator
from pathlib import Path

from builds import catalog
from builds.core import versions
from builds.core.errors import BuildFailure
from builds.plans.steps import Install, Plan
from builds.recipes import changes
from builds.recipes.checks import check
from builds.recipes.recipe import Recipe
from builds.worker import cache, conda
from builds.worker.run_context import RunContext


def with_available_cuda(
    recipe: Recipe, plan: Callable[[Recipe], Plan], context: RunContext
) -> Recipe:
    """A version that the user chose is never replaced."""
    if not _specs(plan(recipe)) or "version" in changes.minimal_data(recipe)["cuda"]:
        return recipe
    choices = {one.cuda.version: one for one in (recipe, *_near(recipe)) if one.cuda}

    def choose(folder: Path) -> None:
        failures = []
        for version, choice in choices.items():
            try:
                conda.solve(_specs(plan(choice)), context)
            except BuildFailure as failure:
                if failure.code != "tool-unavailable":
                    raise
                failures.append(failure)
            else:
                (folder / "version").write_text(version)
                return
        raise failures[0]

    # Kept as a lock is, so that later builds and an offline bundle get the same one.
    name = cache.key("cuda", conda.MACHINE, _specs(plan(recipe)), list(choices))
    return choices[(cache.entry("locks", name, choose, context) / "version").read_text()]


def _specs(plan: Plan) -> tuple[str, ...]:
    installs = (step for step in plan.steps if isinstance(step, Install))
    return next((step.conda for step in installs if step.name == "cuda"), ())


def _near(recipe: Recipe) -> Iterator[Recipe]:
    """Older ones first, as every driver that suits the default suits them too."""
    assert recipe.cuda
    wanted = versions.numbers(recipe.cuda.version)[:2]
    family = [one for one in catalog.toolkits() if versions.major(one) == wanted[0]]
    older = [one for one in reversed(family) if versions.numbers(one) < wanted]
    newer = [one for one in family if versions.numbers(one) > wanted]
    refused = {finding.code for finding in check(recipe, find_fixes=False).refusals}
    for version in older + newer:
        cuda = recipe.cuda.model_copy(update={"version": version})
        other = recipe.model_copy(update={"cuda": cuda})
        if {finding.code for finding in check(other, find_fixes=False).refusals} <= refused:
            yield other

"""Python with its build packages, and the small programs that a release calls."""

from builds.plans.steps import Install
from builds.recipes import catalog
from builds.recipes.recipe import Recipe


def python(recipe: Recipe) -> Install:
    return Install(
        title=f"Install Python {recipe.python} and the build's packages",
        stage="toolchain",
        name="python",
        conda=(f"python={recipe.python}", "pip"),
        pip=catalog.build_pins(recipe),
    )


def helpers(recipe: Recipe) -> list[Install]:
    packages = tuple(program.conda for program in catalog.programs_needed(recipe) if program.conda)
    title = f"Install {', '.join(packages)}"
    return [Install(title=title, stage="toolchain", name="programs", conda=packages)] * bool(
        packages
    )

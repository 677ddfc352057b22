"""Python with its build packages, and the small programs that a release calls."""

from builds.core import versions
from builds.plans.steps import Install
from builds.plans.tools.compilers import setup_script
from builds.recipes import lookup
from builds.recipes.recipe import Recipe


def python(recipe: Recipe) -> Install:
    is_linux = recipe.target.system == "linux"
    includes_crypt = is_linux and versions.at_most(recipe.python, "3.8")
    return Install(
        title=f"Install Python {recipe.python} and the build's packages",
        stage="toolchain",
        name="python",
        conda=(f"python={recipe.python}", "pip", *(["libxcrypt"] if includes_crypt else [])),
        pip=lookup.build_pins(recipe),
        setup=setup_script("python", "Put crypt.h beside Python.h") if includes_crypt else (),
    )


def helpers(recipe: Recipe) -> list[Install]:
    packages = tuple(program.conda for program in lookup.programs(recipe) if program.conda)
    if not packages:
        return []
    title = f"Install {', '.join(packages)}"
    return [Install(title=title, stage="toolchain", name="programs", conda=packages)]

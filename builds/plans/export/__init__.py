"""A plan as a script that runs without tfwizard, or its recipe as a file."""

from collections.abc import Callable
from typing import Literal, get_args

from builds import catalog
from builds.plans.export import bash, docker, powershell
from builds.plans.export.summary import describe, describe_plan
from builds.plans.steps import Plan
from builds.recipes.files import to_toml

__all__ = [
    "FILE_NAMES",
    "FORMATS",
    "LABELS",
    "Format",
    "describe",
    "describe_plan",
    "formats_for",
    "render",
]

Format = Literal["sh", "powershell", "dockerfile", "toml"]
FORMATS: tuple[Format, ...] = get_args(Format)
FILE_NAMES: dict[Format, str] = {
    "sh": "build.sh",
    "powershell": "build.ps1",
    "dockerfile": "Dockerfile",
    "toml": "recipe.toml",
}
LABELS: dict[Format, str] = {
    "sh": "Shell script",
    "powershell": "PowerShell script",
    "dockerfile": "Dockerfile",
    "toml": "Recipe (TOML)",
}
RENDERERS: dict[Format, Callable[[Plan], str]] = {
    "sh": bash.render,
    "powershell": powershell.render,
    "dockerfile": docker.render,
    "toml": lambda plan: to_toml(plan.recipe),
}


def render(plan: Plan, form: Format) -> str:
    """Raises BadInput for a Dockerfile of a build that does not run on Linux."""
    return RENDERERS[form](plan)


def formats_for(platform: str) -> tuple[Format, ...]:
    """The formats worth offering, the most natural first."""
    system = catalog.platform(platform).usual_worker.system
    if system == "windows":
        return ("powershell", "toml")
    if system == "linux":
        return ("sh", "dockerfile", "powershell", "toml")
    return ("sh", "toml")

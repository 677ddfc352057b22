"""The ways in which a request can give a recipe, or a machine."""

import re
from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from pydantic import Field

from builds.core.errors import BadInput
from builds.models import Worker
from builds.queueing import team_presets
from builds.queueing.submission import MAX_JOBS
from builds.recipes import hardware, presets
from builds.recipes.files import parse_recipe
from builds.recipes.hardware import Hardware, known
from builds.recipes.recipe import Recipe
from builds.recipes.resolve import resolve
from builds.web.api.problems import Request

NAME = re.compile(r"[\w. -]{1,100}")

Jobs = Annotated[
    int | None, Field(ge=1, le=MAX_JOBS, description="By default, chosen from a worker's memory.")
]


class RecipeRequest(Request):
    recipe: dict[str, Any] | str = Field(
        description="The keys of a recipe file, that file's text, or a preset's name.",
        examples=[{"tensorflow": "2.15", "cpu": "x86-64-v3"}, "lite-debian"],
    )
    jobs: Jobs = None

    def resolved(self) -> tuple[Recipe, int | None]:
        """The recipe and the number of jobs, which a preset may recommend."""
        if isinstance(self.recipe, dict):
            return resolve(self.recipe), self.jobs
        if not NAME.fullmatch(self.recipe):
            return parse_recipe(self.recipe.encode()), self.jobs
        if preset := presets.find(self.recipe) or team_presets.find(self.recipe):
            return preset.recipe, self.jobs or preset.jobs
        raise BadInput(
            "no-preset", f"No preset is named {self.recipe}.", "GET /api/v1/presets lists them."
        )


class SubmissionRequest(RecipeRequest):
    force: bool = Field(False, description="Overrules a refusal. The build records it.")
    rebuild: bool = Field(False, description="Queues it even if there is an equal build.")
    licence_accepted: bool = Field(False, description="NVIDIA's, for installing CUDA and cuDNN.")


class MachineRequest(Request):
    """Exactly one of the three."""

    text: str | None = Field(None, description="Output of lscpu, nvidia-smi and the like.")
    name: str | None = Field(None, description="Of a GPU or a board.")
    worker: int | None = Field(None, description="A worker's id.")

    def hardware(self) -> Hardware:
        match self.text, self.name, self.worker:
            case str(text), None, None:
                return hardware.parse(text)
            case None, str(name), None:
                return known.by_name(name)
            case None, None, int(pk):
                return known.of_worker(get_object_or_404(Worker, pk=pk).facts)
        raise BadInput("bad-machine", "Give exactly one of text, name and worker.")

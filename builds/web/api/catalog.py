"""What can be chosen: releases and their questions, hardware, fixes and presets."""

from typing import Any

from django.http import Http404, HttpRequest
from ninja import Field, Router, Schema, Status

from builds import catalog
from builds.accounts.access import signed_in
from builds.models import TeamPreset
from builds.queueing import team_presets
from builds.recipes import presets
from builds.recipes.hardware import known
from builds.recipes.recipe import Recipe
from builds.web.api.auth import BUILDER
from builds.web.api.schemas import RecipeRequest

router = Router(tags=["catalog"])


class ReleaseFacts(Schema):
    series: str
    versions: list[str]
    packages: list[str]
    pythons: list[str] = Field(description="On Linux.")
    bazel: str
    evidence: catalog.Mark

    @staticmethod
    def resolve_evidence(release: catalog.Release) -> str:
        return catalog.release_evidence(release.series).mark


class CpuFacts(Schema):
    name: str
    label: str
    arch: str


class ToolkitFacts(Schema):
    version: str
    cudnn: str
    oldest_driver: str | None
    capabilities: list[str]


class KnownFix(Schema):
    name: str
    title: str
    reason: str
    releases: str


class Catalog(Schema):
    releases: list[ReleaseFacts]
    cpus: list[CpuFacts]
    cuda: list[ToolkitFacts]
    gpus: list[str] = Field(description="Names of GPUs and boards, for /hardware.")
    fixes: list[KnownFix]


class TestedRow(Schema):
    tensorflow: str
    platform: str
    python_versions: list[str]
    compiler: str
    bazel: str | None
    cuda: str | None
    cudnn: str | None
    inferred: bool = Field(description="From its neighbours; upstream's guide has no such row.")
    recipe: dict[str, Any] = Field(alias="as_recipe_data")


class PresetFacts(Schema):
    name: str
    title: str
    summary: str
    notes: list[str] = []
    jobs: int | None
    recipe: Recipe
    owner: str | None = Field(None, alias="owner.username", description="Null if it is built in.")


class PresetRequest(RecipeRequest):
    title: str = Field(min_length=1, max_length=team_presets.LONGEST_TITLE)
    summary: str = Field("", max_length=team_presets.LONGEST_SUMMARY)
    replace: bool = Field(False, description="Replaces one's own preset of the same name.")


@router.get("/catalog", response=Catalog)
def read_catalog(request: HttpRequest) -> dict[str, Any]:
    """The features that a release offers are in the answer of /recipes/check."""
    return {
        "releases": catalog.releases(),
        "cpus": list(catalog.cpus().values()),
        "cuda": list(catalog.toolkits().values()),
        "gpus": known.names(),
        "fixes": list(catalog.cures().values()),
    }


@router.get("/catalog/tested", response=list[TestedRow])
def list_tested_configurations(request: HttpRequest) -> list[catalog.TestedConfiguration]:
    return list(catalog.tested_configurations())


@router.get("/presets", response=list[PresetFacts])
def list_presets(request: HttpRequest) -> list[presets.Preset | TeamPreset]:
    """The built-in ones, then the team's."""
    return [*presets.presets().values(), *TeamPreset.objects.select_related("owner")]


@router.post("/presets", response={201: PresetFacts}, auth=BUILDER)
def save_preset(request: HttpRequest, body: PresetRequest) -> Status[TeamPreset]:
    recipe, jobs = body.resolved()
    preset = team_presets.save(
        signed_in(request),
        body.title,
        recipe,
        summary=body.summary,
        jobs=jobs,
        replace=body.replace,
    )
    return Status(201, preset)


@router.delete("/presets/{name}", response={204: None}, auth=BUILDER)
def remove_preset(request: HttpRequest, name: str) -> None:
    """For its owner or an admin."""
    if not (preset := team_presets.find(name)):
        raise Http404("The team has no preset of that name.")
    team_presets.remove(signed_in(request), preset)

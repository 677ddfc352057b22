"""What configure and the shipped bazelrc know in each release, and where it can be built."""

from functools import cache

from builds.recipes import versions
from builds.recipes.catalog.loading import Entry, Span, covers, table
from builds.recipes.recipe import Platform, Recipe, Route


class FixedAnswer(Entry):
    releases: Span
    platforms: tuple[str, ...] = ()
    needs_cuda: bool = False
    environment: dict[str, str]


class PlatformSupport(Entry):
    releases: Span
    cuda: Span


class RouteSupport(Entry):
    releases: Span
    platforms: tuple[str, ...]


def fixed_answers(recipe: Recipe) -> dict[str, str]:
    return {
        name: value
        for answer in map(FixedAnswer.model_validate, table("configure")["answers"])
        if versions.within(recipe.tensorflow, answer.releases)
        and covers(answer.platforms, recipe.platform)
        and (recipe.cuda or not answer.needs_cuda)
        for name, value in answer.environment.items()
    }


def configure_asks(tensorflow: str, question: str) -> bool:
    return versions.within(tensorflow, table("configure")["asks"].get(question, ""))


def applies(quirk: str, tensorflow: str) -> bool:
    return versions.within(tensorflow, table("configure")["quirks"][quirk])


def config_releases(name: str) -> str | None:
    """The span of releases that define a --config, or None if the catalog has not heard of it."""
    span: str | None = table("configure")["configs"].get(name)
    return span


@cache
def platform_support(platform: Platform) -> PlatformSupport:
    return PlatformSupport.model_validate(table("configure")["platforms"][platform])


@cache
def route_support(route: Route) -> RouteSupport:
    return RouteSupport.model_validate(table("configure")["routes"][route])


def why_no_cuda(tensorflow: str, platform: Platform, package: str) -> str | None:
    """None where CUDA is offered."""
    span = platform_support(platform).cuda
    if package in ("tflite-runtime", "tensorflow-cpu"):
        return f"{package} has no CUDA kernels."
    if not span:
        return f"There is no CUDA for {platform}."
    if not versions.within(tensorflow, span):
        return f"Only releases {versions.describe(span)} build with CUDA on {platform}."
    return None

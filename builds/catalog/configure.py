"""What configure and the shipped bazelrc know in each release, and where it can be built."""

from functools import cache

from builds.catalog.loading import Entry, Span, table
from builds.catalog.platform_table import Route, platforms
from builds.catalog.product_table import packages
from builds.core import versions


class FixedAnswer(Entry):
    releases: Span
    platforms: tuple[str, ...] = ()
    needs_cuda: bool = False
    environment: dict[str, str]


class RouteSupport(Entry):
    releases: Span
    platforms: tuple[str, ...]


@cache
def fixed_answers() -> tuple[FixedAnswer, ...]:
    return tuple(map(FixedAnswer.model_validate, table("configure")["answers"]))


def configure_asks(tensorflow: str, question: str) -> bool:
    return versions.within(tensorflow, table("configure")["asks"].get(question, ""))


def applies(quirk: str, tensorflow: str) -> bool:
    return versions.within(tensorflow, table("configure")["quirks"][quirk])


def config_releases(name: str) -> str | None:
    """The span of releases that define a --config, or None if the catalog has not heard of it."""
    span: str | None = table("configure")["configs"].get(name)
    return span


@cache
def route_support(route: Route) -> RouteSupport:
    return RouteSupport.model_validate(table("configure")["routes"][route])


def why_no_cuda(tensorflow: str, platform: str, package: str) -> str | None:
    """None where CUDA is offered."""
    span = platforms()[platform].cuda
    if not packages()[package].has_cuda:
        return f"{package} has no CUDA kernels."
    if not span:
        return f"There is no CUDA for {platform}."
    if not versions.within(tensorflow, span):
        return f"Only releases {versions.describe(span)} build with CUDA on {platform}."
    return None

"""Every record of a known failure, tried on a recipe that is made from its own condition."""

from itertools import product

import pytest

from builds import catalog
from builds.core import versions
from builds.plans.planner import plan
from builds.plans.steps import Install
from builds.recipes import changes, failures, variants
from builds.recipes.checks import check
from builds.recipes.resolve import InvalidRecipe, resolve

PLATFORMS = (
    "linux-x86_64",
    "linux-aarch64",
    "macos-arm64",
    "macos-x86_64",
    "windows-x86_64",
    "ios",
)
PACKAGE_OF_FAMILY = {"any": None, "full": None, "lite": "tflite-runtime"}
CPUS = ("x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "sapphirerapids")
COMPILERS = {
    "gcc": ["4.8", "5.5", "10.3", "11.4", *map(str, range(5, 17))],
    "clang": [str(major) for major in range(22, 3, -1)],
    "msvc": ["2015", "2017", "2019", "2022"],
}


def inside(span, choices):
    """The default first, and then each choice in the span."""
    if span in (None, "any"):
        return [None]
    return [None, *(one for one in choices if versions.within(one, span))]


def bounds(span):
    return versions.NUMBERS.findall(span or "")


def candidates(condition):
    known = [version for one in catalog.releases() for version in (one.last, *one.versions)]
    releases = [one for one in reversed(known) if versions.within(one, condition.releases)]
    compilers = [
        f"{family}-{version}"
        for family, span in condition.compilers.items()
        for version in COMPILERS[family]
        if versions.within(version, span)
    ]
    cuda_keys = (condition.cuda, condition.cudnn, condition.capability, condition.cuda_compiler)
    switches = {condition.feature: True, condition.without: False}
    switches = {name: is_on for name, is_on in switches.items() if name in catalog.features()}
    choices = {
        "tensorflow": releases,
        "platform": [one for one in PLATFORMS if catalog.covers(condition.platforms, one)],
        "package": [PACKAGE_OF_FAMILY.get(condition.package, condition.package)],
        "route": [condition.route],
        "python": inside(condition.python, catalog.PYTHONS),
        "bazel": inside(condition.bazel, bounds(condition.bazel)),
        "compiler": [None, *compilers, *["system"] * condition.new_glibc],
        "cxx_standard": [condition.cxx_standard and f"c++{bounds(condition.cxx_standard)[0]}"],
        "cpu": CPUS if condition.cpu_level or condition.cpu_flag else [None],
        "features": [switches or None],
        "cuda": [any(cuda_keys) or None],
        "cuda.version": inside(condition.cuda, [*catalog.toolkits(), *bounds(condition.cuda)]),
        "cuda.cudnn": inside(condition.cudnn, bounds(condition.cudnn)),
        "cuda.capabilities": inside(condition.capability, ["2.1", *catalog.capabilities()]),
        "cuda.compiler": [condition.cuda_compiler],
        "rocm.version": [f"{one}.0" for one in bounds(condition.rocm)] or [None],
    }
    for values in product(*choices.values()):
        try:
            yield resolve(changes.changed({}, dict(zip(choices, values, strict=True))))
        except InvalidRecipe:
            continue


def example(condition):
    for recipe in candidates(condition):
        if failures.holds(condition, failures.Situation(recipe)):
            return recipe
    pytest.fail("No recipe meets the condition.")


def conditions(*, cured):
    return [
        pytest.param(failure, condition, id=f"{failure.name}-{number}")
        for failure in catalog.known_failures().values()
        for number, condition in enumerate(failure.when)
        if bool(failure.cure) == cured
    ]


@pytest.mark.parametrize(("failure", "condition"), conditions(cured=False))
def test_a_failure_without_a_cure_comes_with_a_recipe_that_avoids_it(failure, condition):
    recipe = example(condition)
    [found] = (one for one in check(recipe).concerns if one.code == failure.code)
    assert found.level == "refuse" or failure.level == "warn"
    nearest = changes.apply(recipe, found.fixes[0].changes)
    assert not failures.arises(failure, failures.Situation(nearest))


@pytest.mark.parametrize(("failure", "condition"), conditions(cured=True))
def test_a_cure_applies_by_itself_until_it_is_switched_off(failure, condition):
    cured = example(condition)
    uncured = changes.apply(cured, {f"cures.{failure.name}": False})

    assert failure.name in [one.cure for one in check(cured, find_fixes=False).cured]
    assert failure.code in [one.code for one in check(uncured, find_fixes=False).concerns]
    assert plan(cured).steps != plan(uncured).steps
    assert cured.digest != uncured.digest
    assert not cured.runs_own_code
    assert "custom" not in variants.variant(cured, cured.cpu, ())


def test_packages_are_added_only_to_tools_that_exist():
    full = plan(resolve({"tensorflow": "2.15", "cuda": True}))
    tools = {step.name for step in full.steps if isinstance(step, Install)}
    assert {tool for cure in catalog.cures().values() for tool in cure.packages} <= tools

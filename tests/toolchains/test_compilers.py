"""The compilers that the catalog offers, against conda-forge itself."""

import pytest

from builds.plans.planner import plan
from builds.plans.steps import Install
from builds.recipes import catalog, versions
from builds.recipes.compilers import Compiler
from builds.worker import conda
from builds.worker.job import Job
from tests.recipes.judging import levels, recipe, worker

BARE = worker(system_compiler=None, compilers={})
OFFERED = [
    name
    for name in (
        *(f"gcc-{major}.{minor}" for major in range(4, 30) for minor in range(10)),
        *(f"clang-{major}" for major in range(3, 40)),
    )
    if catalog.conda_has_compiler(name, "linux-x86_64")
]


def installs(made):
    return {step.name: step for step in plan(made, BARE).steps if isinstance(step, Install)}


def solved_version(made):
    records = conda.solve(installs(made)["compiler"].conda, Job())
    drivers = ("gxx_impl_linux-64", "clangxx")
    return next(record["version"] for record in records if record["name"] in drivers)


@pytest.mark.toolchains
@pytest.mark.parametrize("name", OFFERED)
def test_a_compiler_that_the_catalog_offers_solves_with_each_system_root(name):
    for glibc in ("2.17", "2.28", "2.34"):
        made = recipe("2.15", compiler=name, oldest_system={"glibc": glibc})
        assert versions.begins_with(solved_version(made), Compiler.named(name).version)


@pytest.mark.parametrize("series", ["1.0", "1.14", "1.15", "2.8"])
def test_the_default_compiler_of_an_old_release_solves_and_draws_no_warning(series):
    made = recipe(series)
    assert not [code for code in levels(made, BARE) if "compiler" in code]
    assert versions.begins_with(solved_version(made), Compiler.named(made.compiler).version)


def test_the_default_compiler_is_one_that_nvcc_accepts():
    for release in catalog.releases():
        made = recipe(release.series, cuda=True)
        assert not [code for code in levels(made) if "compiler" in code], release.series
    assert recipe("1.12", cuda="9.0").compiler == "gcc-4.8"
    assert recipe("1.12", cuda="9.2").compiler == "gcc-7.5"

"""The compilers that the catalog offers, against conda-forge itself and the tiny tree."""

import zipfile

import pytest

from builds import catalog
from builds.catalog.compilers import Compiler
from builds.core import versions
from builds.plans.planner import plan
from builds.plans.steps import Install
from builds.worker.run_context import RunContext
from builds.worker.tools import conda
from tests.fixtures.trees import TinyTree
from tests.recipes.judging import levels, recipe
from tests.toolchains import bare
from tests.toolchains.bare import BARE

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
    records = conda.solve(installs(made)["compiler"].conda, RunContext())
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


def build(folder, version, **keys):
    built = bare.build(TinyTree(folder / "tree", version), folder / "out", **keys)
    bare.require_verified(built)
    return built.wheel


@pytest.mark.toolchains
def test_python_2_7s_header_finds_crypt_h_with_the_oldest_system_root(tmp_path):
    wheel = build(tmp_path, "1.15.5", python="2.7", oldest_system={"glibc": "2.17"})
    assert "-cp27-" in wheel.name


@pytest.mark.toolchains
@pytest.mark.parametrize("compiler", ["clang-19", "clang-20", "clang-21"])
def test_a_new_clang_brings_neither_its_folder_nor_its_icu_into_the_wheel(tmp_path, compiler):
    build(tmp_path, "2.20.0", compiler=compiler)


@pytest.mark.toolchains
@pytest.mark.parametrize("compiler", ["clang", "clang-14"])
def test_an_old_clang_finds_the_installed_headers_and_linker(tmp_path, compiler):
    build(tmp_path, "2.8.4", compiler=compiler, bazel="4.2.2")


@pytest.mark.toolchains
@pytest.mark.parametrize("compiler", ["clang-16", "gcc-9.3"])
def test_mkl_compiles_with_openmp(tmp_path, compiler):
    keys = {"bazel": "6.5.0", "python": "3.11", "features": {"mkl": True}}
    wheel = build(tmp_path, "2.14.1", compiler=compiler, **keys)
    assert "tensorflow/libiomp5.so" in zipfile.ZipFile(wheel).namelist()

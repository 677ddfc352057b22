"""What would fail after the compile, or in its third hour, fails in preflight."""

import pytest

from tests.fixtures.trees import TinyTree

pytestmark = pytest.mark.full


def stopped_in_preflight(built):
    assert (built.outcome.code, built.stages[-1]) == ("preflight-failed", "preflight"), built.text
    return built.outcome.message


def test_a_library_path_into_the_toolchain(build, tiny_tree):
    built = build(tiny_tree.recipe(bazel_flags=["--linkopt=-Wl,-rpath,/tfwizard/tools/lib"]))
    assert "canary.so looks for libraries in the toolchain" in stopped_in_preflight(built)


def test_a_module_that_links_and_does_not_import(build, tiny_tree):
    built = build(tiny_tree.recipe(bazel_flags=["--linkopt=-Wl,--wrap=PyModule_Create2"]))
    assert "undefined symbol: __wrap_PyModule_Create2" in stopped_in_preflight(built)


def test_an_option_that_only_a_c_file_with_werror_rejects(build, tiny_tree):
    built = build(tiny_tree.recipe(compiler_flags=["-std=c++17"]))
    stopped_in_preflight(built)
    assert "is valid for C++/ObjC++ but not for C [-Werror]" in built.text


def test_a_dead_download_of_the_wheels_target(build, tmp_path):
    tree = TinyTree(tmp_path / "tiny")
    tree.download_eigen_from("file:///gone/eigen.tar.gz", "0" * 64)
    built = build(tree.recipe())
    assert "analyse" in stopped_in_preflight(built)
    assert "during the fetch of repository 'eigen_archive'" in built.text

"""Cures for the ways in which releases 2.13 to 2.19 use Bazel, on the tiny tree and a bare worker.

That the cured defaults reach a wheel there is tried in tests/toolchains/test_defaults.py.
"""

import ast
from pathlib import Path

import pytest

from tests.fixtures.trees import TinyTree
from tests.plans.routes.plans import edited, plan_of, write_tree
from tests.toolchains import bare

SAMPLES = Path(__file__).with_name("samples")
pytestmark = pytest.mark.timeout(1800)
GENERATOR = "tensorflow/python/tools/api/generator2/generate_api.bzl"
HALF_CURED = (SAMPLES / "half_cured.bzl").read_text()
# As llvm/BUILD.bazel in the LLVM of 2.13, where Option needs Support, and that needs Demangle.
LLVM = {
    "BUILD": (SAMPLES / "llvm.BUILD").read_text(),
    "demangle.h": "inline int demangle() { return 1; }\n",
    "support.h": '#include "demangle.h"\nint support();\n',
    "support.cc": '#include "support.h"\nint support() { return demangle(); }\n',
    "option.cc": '#include "support.h"\nint option() { return support(); }\n',
}


def test_an_action_that_has_the_environment_does_not_get_it_twice(tmp_path):
    text = edited(plan_of(tensorflow="2.19"), tmp_path, {GENERATOR: HALF_CURED})[GENERATOR]
    calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    runs = [call for call in calls if ast.unparse(call.func) == "ctx.actions.run"]
    keywords = [sorted(keyword.arg for keyword in call.keywords) for call in runs]
    assert keywords == [["inputs", "use_default_shell_env"]] * 2


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("cure", "output"),
    [("api-generator-path", "extracted_api.txt"), ("wheel-action-path", "wheel_house")],
)
def test_without_its_cure_an_action_finds_none_of_the_builds_programs(tmp_path, cure, output):
    tree = TinyTree(tmp_path / "tree", "2.17.1")
    built = bare.build(tree, tmp_path / "out", cures={cure: False})
    assert f"{output} failed: (Exit 127)" in built.said


@pytest.mark.toolchains
def test_clang_compiles_a_library_that_asks_for_the_layering_check(tmp_path):
    tree = TinyTree(tmp_path / "tree", "2.13.1")
    write_tree(tree.folder / "third_party/llvm", LLVM)
    eigen = '"@eigen_archive//:eigen"'
    tree.replace("tensorflow/core/framework/BUILD", eigen, f'{eigen}, "//third_party/llvm:option"')
    built = bare.build(tree, tmp_path / "out", "--until=compile", bazel="5.4.1")
    assert built.returncode == 0, built.said

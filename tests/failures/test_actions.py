"""Cures for the ways in which releases 2.13 to 2.19 use Bazel, on the tiny tree and a bare worker.

That the cured defaults reach a wheel there is tried in tests/toolchains/test_defaults.py.
"""

import ast
from io import BytesIO

import pytest

from builds.diagnosis import diagnose
from tests.fixtures.trees import TinyTree
from tests.routes.plans import edited, plan_of, write_tree
from tests.toolchains import bare

pytestmark = pytest.mark.timeout(1800)
GENERATOR = "tensorflow/python/tools/api/generator2/generate_api.bzl"
HALF_CURED = """
def _extract(ctx):
    if ctx.rule.files.srcs:
        ctx.actions.run(
            inputs = depset(
                direct = ctx.rule.files.srcs,
            ),
        )

def _generate(ctx):
    ctx.actions.run(
        inputs = depset(
            direct = ctx.files.srcs,
        ),

        use_default_shell_env = True,
    )
"""
# As llvm/BUILD.bazel in the LLVM of 2.13, where Option needs Support, and that needs Demangle.
LLVM = {
    "BUILD": """
package(default_visibility = ["//visibility:public"], features = ["layering_check"])
cc_library(name = "demangle", hdrs = ["demangle.h"])
cc_library(name = "support", srcs = ["support.cc"], hdrs = ["support.h"], deps = [":demangle"])
cc_library(name = "option", srcs = ["option.cc"], deps = [":support"])
""",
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


def without(cure, folder):
    tree = TinyTree(folder / "tree", "2.17.1")
    built = bare.build(tree, folder / "out", cures={cure: False})
    assert built.returncode == 1 and "==> compile" in built.said, built.said
    return built.said


@pytest.mark.toolchains
def test_without_its_cure_the_api_generator_finds_no_python(tmp_path):
    assert "'python3': No such file" in without("api-generator-path", tmp_path)


@pytest.mark.toolchains
def test_without_its_cure_the_last_action_finds_no_patchelf(tmp_path):
    said = without("wheel-action-path", tmp_path)
    assert diagnose(BytesIO(said.encode()))[0].rule == "wheel-action-path"


@pytest.mark.toolchains
def test_clang_compiles_a_library_that_asks_for_the_layering_check(tmp_path):
    tree = TinyTree(tmp_path / "tree", "2.13.1")
    write_tree(tree.folder / "third_party/llvm", LLVM)
    eigen = '"@eigen_archive//:eigen"'
    tree.replace("tensorflow/core/framework/BUILD", eigen, f'{eigen}, "//third_party/llvm:option"')
    built = bare.build(tree, tmp_path / "out", "--until=compile", bazel="5.4.1")
    assert built.returncode == 0, built.said

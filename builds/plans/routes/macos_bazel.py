"""Bazel on macOS, with Xcode's compiler."""

from builds.plans import answers, preflight
from builds.plans.bazel_commands import BazelBuild
from builds.plans.context import Context
from builds.plans.routes import bazel_bootstrap
from builds.plans.steps import Install, Step
from builds.plans.tools import bazel, cuda, programs
from builds.recipes import versions

# Homebrew's folders are on no PATH but a login shell's.
HOST_PATH = "$HOST_PATH:/opt/homebrew/bin:/usr/local/bin"


def steps(context: Context) -> list[Step]:
    build = bazel_build(context)
    return [
        *installs(context),
        *programs.helpers(context.recipe),
        *build.configure_steps(),
        *preflight.steps(build),
        *build.compile_steps(),
        *build.package_steps(),
    ]


def notes(context: Context) -> list[str]:
    recipe = context.recipe
    found = ["It needs Xcode or its command-line tools, and compiles with their Clang."]
    if versions.within(recipe.tensorflow, "2.13-2.16"):
        found.append("Packaging needs GNU coreutils: brew install coreutils.")
    if folder := cuda.folder(context):
        found.append(f"It expects CUDA and cuDNN to be installed in {folder}.")
    return found + bazel_bootstrap.notes(context)


def installs(context: Context) -> list[Install]:
    return [bazel_bootstrap.obtain(context), programs.python(context.recipe)]


def bazel_build(context: Context) -> BazelBuild:
    paths = answers.ToolPaths(
        python="$TOOLS/python/bin/python",
        python_lib=None,
        c_compiler="/usr/bin/gcc",  # Xcode's Clang, under the name that nvcc expects
        cuda=cuda.folder(context),
    )
    folders = (bazel.LAUNCHER, "$TOOLS/python/bin", "$TOOLS/programs/bin", HOST_PATH)
    env = {"PATH": ":".join(folders), "HOME": "$WORK/home", "USER": "builder"}
    if paths.cuda:
        env["DYLD_LIBRARY_PATH"] = f"{paths.cuda}/lib"
    return BazelBuild(
        context=context,
        env=env | answers.configure_environment(context.recipe, paths),
        options=tuple(answers.bazel_options(context.recipe, context.tree)),
    )

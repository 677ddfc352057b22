"""Checks that take minutes at most, for the faults that would otherwise show after hours."""

from builds.plans.bazel_commands import BazelBuild
from builds.plans.preflight import sources
from builds.plans.steps import Run, Step, Write, literal
from builds.recipes import lookup

PACKAGE = "tfwizard_preflight"
SCRATCH = "$WORK/canary"
CANARY_WHEELS = f"{SCRATCH}/dist"  # the worker verifies the one that is left here
SAME_FAULT = "The full build would fail in the same way. The log above has the cause."


def steps(build: BazelBuild, more_checks: str = "") -> list[Step]:
    """`more_checks` are lines for the preprocessor."""
    recipe = build.context.recipe
    programs = [program.path or program.name for program in lookup.programs(recipe)]
    files = sources.files(build.context, more_checks) | {"programs.sh": sources.read("programs.sh")}
    has_module = sources.has_module(recipe)
    return [
        *(_write(f"$SRC/{PACKAGE}", name, text) for name, text in files.items()),
        build.run(
            "Look for the programs that this release calls",
            "preflight",
            *("sh", f"{PACKAGE}/programs.sh", "python", *programs),
            remedy="Install the missing program on the worker.",
        ),
        *(_copy_python_headers(build) if has_module else ()),
        build.build(
            "Try the options, the features and the compiler on a small target",
            "preflight",
            f"//{PACKAGE}:all",
            remedy=SAME_FAULT,
        ),
        *(_pack_canary(build) if has_module else ()),
        _try_target(build),
    ]


def _copy_python_headers(build: BazelBuild) -> list[Step]:
    argv = ("python", f"{SCRATCH}/copy_headers.py", f"{PACKAGE}/python")
    return [
        _write(SCRATCH, "copy_headers.py", sources.read("copy_headers.py")),
        build.run("Give the canary Python's headers", "preflight", *argv),
    ]


def _pack_canary(build: BazelBuild) -> list[Step]:
    names = ["canary.so", "kernel.so"] if build.context.recipe.cuda else ["canary.so"]
    libraries = [f"$SRC/bazel-bin/{PACKAGE}/{name}" for name in names]
    return [
        _write(SCRATCH, "pack.py", sources.read("pack.py")),
        build.run(
            "Package the canary as a wheel",
            "preflight",
            *("python", "-Wignore", "pack.py", *libraries),
            cwd=SCRATCH,
            creates=(f"{CANARY_WHEELS}/*.whl",),
            remedy=SAME_FAULT,
        ),
    ]


def _try_target(build: BazelBuild) -> Run:
    """Analysis fetches every dependency and runs every repository rule, and compiles nothing."""
    context = build.context
    if context.recipe.source == "debian" and not context.product.debian_has_dependencies:
        return build.command(
            "Look for the wheel's target. Its analysis is skipped, as Debian lacks its archives",
            "preflight",
            *("query", build.target),
        )
    return build.build(
        "Fetch the dependencies of the wheel's target, and analyse it",
        "preflight",
        *("--nobuild", build.target),
        remedy=SAME_FAULT,
    )


def _write(folder: str, name: str, text: str) -> Write:
    path = f"{folder}/{name}"
    return Write(title=f"Write {name}", stage="preflight", path=path, content=literal(text))

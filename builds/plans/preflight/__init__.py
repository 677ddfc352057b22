"""Checks that take seconds, for the faults that would otherwise show after hours."""

from pathlib import Path

from builds.plans import answers
from builds.plans.bazel_commands import BazelBuild
from builds.plans.steps import Step, Write, literal
from builds.recipes import catalog
from builds.recipes.recipe import Recipe

HERE = Path(__file__).parent
PACKAGE = "tfwizard_preflight"
# What compilers define for the flags of /proc/cpuinfo.
MACROS = {"sse4_2": "__SSE4_2__", "avx": "__AVX__", "avx2": "__AVX2__", "avx512f": "__AVX512F__"}
LINUX_LINKING = """\
THREADS = ["-pthread"]
EXPORTS = ["-Wl,--version-script", "$(location exports.lds)"]
"""
OTHER_LINKING = "THREADS = []\nEXPORTS = []\n"


def steps(build: BazelBuild, more_checks: str = "") -> list[Step]:
    """`more_checks` are lines for the preprocessor."""
    recipe = build.context.recipe
    programs = [program.name for program in catalog.programs_needed(recipe)]
    files = {
        "BUILD": _build_file(recipe),
        "cpu.h": _cpu_header(recipe) + more_checks,
        **{name: (HERE / name).read_text() for name in ("canary.cc", "exports.lds", "programs.sh")},
        **({"kernel.cu.cc": (HERE / "kernel.cu.cc").read_text()} if recipe.cuda else {}),
    }
    return [
        *(
            Write(
                title=f"Write {name}",
                stage="preflight",
                path=f"$SRC/{PACKAGE}/{name}",
                content=literal(text),
            )
            for name, text in files.items()
        ),
        build.run(
            "Look for the programs that this release calls",
            "preflight",
            *("sh", f"{PACKAGE}/programs.sh", "python", *programs),
            remedy="Install the missing program on the worker.",
        ),
        build.build(
            "Try the options, the features and the compiler on a small target",
            "preflight",
            f"//{PACKAGE}:all",
            remedy="The full build would fail in the same way. The log above has the cause.",
        ),
        build.run(
            "Look for the wheel's target",
            "preflight",
            *(build.bazel, "query", build.target),
            remedy="Check that the source is the release that the recipe names.",
        ),
    ]


def _build_file(recipe: Recipe) -> str:
    parts = [(HERE / "cuda.BUILD").read_text()] if recipe.cuda else []
    parts.append(LINUX_LINKING if recipe.platform.startswith("linux") else OTHER_LINKING)
    parts.append((HERE / "compiler.BUILD").read_text())
    parts += [_feature_rule(recipe, canary) for canary in answers.feature_canaries(recipe)]
    return "\n".join(parts)


def _feature_rule(recipe: Recipe, canary: answers.Canary) -> str:
    """A rule that fails unless the feature is as the recipe says."""
    name, setting, declaration = canary.feature, canary.setting, ""
    if not setting.startswith("//"):
        declaration = f'config_setting(name = "{name}_set", values = {{"define": "{setting}"}})\n'
        setting = f":{name}_set"
    wanted = "on" if recipe.features[name] else "off"
    right = f"echo 'Feature {name} is {wanted}, as chosen' | tee $@"
    wrong = (
        f"echo 'error: feature {name} should be {wanted}, but the build ignores that' >&2; false"
    )
    matched, unmatched = (right, wrong) if canary.expected else (wrong, right)
    choices = f'{{"{setting}": "{matched}", "//conditions:default": "{unmatched}"}}'
    return (
        f'{declaration}genrule(name = "{name}", outs = ["{name}.txt"], cmd = select({choices}))\n'
    )


def _cpu_header(recipe: Recipe) -> str:
    """Fails to compile unless the compiler targets exactly the chosen level."""
    cpu = catalog.cpu(recipe.cpu)
    widened = any("-m" in flag for flag in (*recipe.compiler_flags, *recipe.bazel_flags))
    lines = [f"// The CPU is {recipe.cpu}."]
    for flag, macro in MACROS.items() if cpu else ():
        if flag == "sse4_2" and recipe.platform.startswith("windows"):
            continue  # MSVC has neither an option nor a macro for it
        if cpu and flag in cpu.flags:
            lines += [
                f"#ifndef {macro}",
                f'#error "The CPU has {flag}, but the compiler was not told"',
            ]
        elif not widened:
            lines += [
                f"#ifdef {macro}",
                f'#error "The CPU lacks {flag}, but the compiler would use it"',
            ]
        else:
            continue
        lines.append("#endif")
    return "\n".join(lines) + "\n"

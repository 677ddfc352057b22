"""The files of the canary: a small Bazel package that asks of the tools what TensorFlow will."""

import tomllib
from pathlib import Path

from builds import catalog
from builds.core import versions
from builds.plans import configuration
from builds.plans.context import Context
from builds.plans.tools import cuda
from builds.recipes.recipe import Recipe

HERE = Path(__file__).parent
# What compilers define for the flags of /proc/cpuinfo.
MACROS = {"sse4_2": "__SSE4_2__", "avx": "__AVX__", "avx2": "__AVX2__", "avx512f": "__AVX512F__"}
# Each part is NAME.BUILD and these files.
PARTS = {
    "cuda": ("kernel.cu.cc",),
    "compiler": ("canary.cc",),
    "library": (),
    "module": ("module.cc", "exports.lds"),
    "strict": ("strict.c",),
    "openmp": ("openmp.cc",),
}


def has_module(recipe: Recipe) -> bool:
    """Only a Linux wheel's libraries can be audited."""
    return recipe.target.system == "linux"


def files(context: Context, more_checks: str) -> dict[str, str]:
    recipe, parts = context.recipe, _parts(context)
    found = {"BUILD": _build_file(recipe, parts), "cpu.h": _cpu_header(recipe) + more_checks}
    found |= {name: read(name) for part in parts for name in PARTS[part]}
    if recipe.cuda:
        found["toolkit.cc"] = _toolkit_includes(context, in_kernel=False)
        found["toolkit.cu.h"] = _toolkit_includes(context, in_kernel=True)
    return found


def read(name: str) -> str:
    return (HERE / name).read_text("utf-8")


def _parts(context: Context) -> list[str]:
    recipe = context.recipe
    is_linux = has_module(recipe)
    wanted = {
        "cuda": recipe.cuda,
        "compiler": True,
        "library": not is_linux,
        "module": is_linux,
        "strict": is_linux and context.product.has_framework,
        "openmp": recipe.platform == "linux-x86_64" and recipe.features.get("mkl"),
    }
    return [part for part in PARTS if wanted[part]]


def _build_file(recipe: Recipe, parts: list[str]) -> str:
    threads = '["-pthread"]' if "module" in parts else "[]"
    strict = '[":strict"]' if "strict" in parts else "[]"
    texts = [read(f"{part}.BUILD") for part in parts]
    # A load statement must come first, and only CUDA's part has one.
    texts.insert(parts.index("compiler"), f"THREADS = {threads}\nSTRICT = {strict}\n")
    texts += [_feature_rule(recipe, canary) for canary in configuration.feature_canaries(recipe)]
    return "\n".join(texts)


def _toolkit_includes(context: Context, *, in_kernel: bool) -> str:
    """Where Bazel downloads the toolkit, the release itself chooses its parts."""
    folder = cuda.folder(context)
    lines = [
        f'#include "third_party/gpus/cuda/include/{header["name"]}"\n'
        for header in tomllib.loads(read("toolkit_headers.toml"))["headers"]
        if folder and versions.within(context.recipe.tensorflow, header["releases"])
        if folder == cuda.INSTALLED or not header.get("apart")
        if header.get("in_kernel", False) == in_kernel
    ]
    return "".join(["// The toolkit's headers that this release includes.\n", *lines])


def _feature_rule(recipe: Recipe, canary: configuration.Canary) -> str:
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
        if flag == "sse4_2" and recipe.target.system == "windows":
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

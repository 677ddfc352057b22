"""GCC or Clang for Linux, set up so that the wheel runs on the recipe's oldest system.

The system root sets the glibc requirement. For libstdc++ we link as Red Hat's toolsets do: against
the old shared library, with only the symbols that it lacks taken from the compiler's static one. A
wholly static libstdc++ would give each of TensorFlow's libraries its own locales and streams.
"""

from pathlib import Path

from builds.catalog.compilers import Compiler
from builds.core import versions
from builds.plans.context import Context
from builds.plans.steps import Install, Run, Write, literal
from builds.recipes.recipe import OldestSystem

HOME = "$TOOLS/compiler"
RUNTIME = "$TOOLS/cxx-runtime"
SYSROOTS = ("2.17", "2.28", "2.34", "2.39")
# The GCC whose libstdc++ first had each GLIBCXX version.
RUNTIMES = {"3.4.24": "7.5", "3.4.25": "8.5", "3.4.28": "9.5", "3.4.29": "11.4", "3.4.30": "12.4"}


def c_driver(context: Context) -> str:
    if context.own_compiler:
        return literal(context.own_compiler)
    return f"{HOME}/bin/{Compiler.named(context.recipe.compiler).family}"


def installs(context: Context) -> list[Install]:
    return [] if context.own_compiler else [_compiler(context), _runtime(context)]


def bazel_options(context: Context) -> list[str]:
    link = [] if context.own_compiler else [f"-L{RUNTIME}/link"]
    is_new_clang = Compiler.named(context.recipe.compiler).is_in("clang", "16+")
    if is_new_clang and "lld-version-script" not in context.recipe.cures:
        # TensorFlow's version scripts name symbols that do not exist, which lld 17 rejects.
        link.append("-Wl,--undefined-version")
    kinds = ("linkopt", "host_linkopt") if context.bazel_is("0.12+") else ("linkopt",)
    if context.platforms.target.cross:  # its own toolchain links for the target
        kinds = ("host_linkopt",)
    options = [f"--{kind}={option}" for kind in kinds for option in link]
    return options + _without_layering_check(context)


def _without_layering_check(context: Context) -> list[str]:
    """LLVM and others ask for this check of their includes, which Bazel runs only with Clang.

    It fails on every indirect dependency outside Bazel's sandbox, and TensorFlow builds outside it
    (bazelbuild/bazel#21592, tensorflow/tensorflow#60420). Upstream's own toolchain lacks the check.
    """
    recipe = context.recipe
    if Compiler.named(recipe.compiler).family != "clang" or "llvm-layering-check" in recipe.cures:
        return []
    kinds = ("features", "host_features") if context.bazel_is("7+") else ("features",)
    return [f"--{kind}=-layering_check" for kind in kinds]


def environment(context: Context) -> dict[str, str]:
    env = {"CC": c_driver(context)}
    return env if context.own_compiler else {**env, "GCC_HOST_COMPILER_PREFIX": f"{HOME}/bin"}


def notes(context: Context) -> list[str]:
    recipe = context.recipe
    has_old_abi_on_pypi = (
        versions.at_most(context.release.series, "2.8") and context.product.has_framework
    )
    if context.own_compiler or recipe.cxx11_abi is not None or not has_old_abi_on_pypi:
        return []
    return [
        f"{Compiler.named(recipe.compiler).label} uses the C++11 ABI, and the official wheels of "
        "this release use the older one. To load custom ops that were compiled for those, such as "
        "tensorflow-text from PyPI, set cxx11_abi to false."
    ]


def _compiler(context: Context) -> Install:
    recipe = context.recipe
    compiler = Compiler.named(recipe.compiler)
    subdir = str(context.platforms.execution.conda)  # in a package's name, what it compiles for
    glibc = _newest_up_to(SYSROOTS, _oldest_system(context).glibc)
    packages = [*_drivers(compiler, subdir), *_linker(compiler, subdir)]
    if context.platforms.target.cross:
        packages.append(f"llvm-tools={versions.major(compiler.version)}")
    setup: tuple[Write | Run, ...]
    setup = setup_script("compiler", "Make the compiler independent of its folder")
    if compiler.family == "clang" and recipe.features.get("mkl"):
        # Only for omp.h, which GCC has of its own. TensorFlow brings the library.
        packages.append(f"llvm-openmp={compiler.version}")
        setup += setup_script("compiler", "Put omp.h where Clang looks", script="openmp")
    if compiler.family == "gcc" and context.bazel_is("0.29"):
        setup += (_hide_enable_gold(),)
    return Install(
        title=f"Install {compiler.label}, for glibc {glibc}",
        stage="toolchain",
        name="compiler",
        conda=(*packages, f"sysroot_{subdir}={glibc}"),
        setup=setup,
    )


def _oldest_system(context: Context) -> OldestSystem:
    """In a cross build, only the build's own tools are compiled for the worker's architecture."""
    return OldestSystem() if context.platforms.target.cross else context.recipe.oldest_system


def _hide_enable_gold() -> Run:
    """Bazel 0.29 takes the first word of `gcc -v` that has "gold" in it for the linker's name.

    Here that is among the options that GCC was configured with, which it only ever prints.
    """
    return Run(
        title="Keep --enable-gold out of what GCC prints",
        stage="toolchain",
        argv=("sed", "-i", "--follow-symlinks", "s/--enable-gold/--enable-GOLD/", "bin/gcc"),
        cwd=HOME,
        env={"PATH": "$HOST_PATH"},
    )


def _drivers(compiler: Compiler, subdir: str) -> list[str]:
    if compiler.family == "gcc":
        return [f"gxx_impl_{subdir}={compiler.version}"]
    # Left alone, conda pairs any Clang with headers that only the newest can compile.
    # Those of 11 and 12 lie in a folder that only Clang 16 and later search.
    headers = "12" if compiler.is_in("clang", "16+") else "9"
    libraries = (f"{name}-devel_{subdir}={headers}" for name in ("libstdcxx", "libgcc"))
    return [f"clangxx={compiler.version}", *libraries]


def _linker(compiler: Compiler, subdir: str) -> list[str]:
    if compiler.is_in("clang", "16+"):
        return [f"lld={versions.major(compiler.version)}", f"binutils_impl_{subdir}"]
    if compiler.is_in("gcc", "15+"):
        return []
    # Later ones have no gold, and Bazel would take the worker's own, which no lock covers.
    return [f"binutils_impl_{subdir}<2.44"]


def _runtime(context: Context) -> Install:
    glibcxx = _newest_up_to(tuple(RUNTIMES), _oldest_system(context).glibcxx)
    return Install(
        title=f"Install the C++ library of GLIBCXX_{glibcxx}, to link against",
        stage="toolchain",
        name="cxx-runtime",
        conda=tuple(f"{name}-ng={RUNTIMES[glibcxx]}" for name in ("libstdcxx", "libgcc")),
        setup=setup_script("cxx-runtime", "Put it ahead of the compiler's own"),
    )


def setup_script(tool: str, title: str, script: str | None = None) -> tuple[Write, Run]:
    """Runs setup/<script>.sh in the tool's folder. By default it has the tool's name."""
    path = f"$TOOLS/{tool}/setup.sh"
    text = (Path(__file__).parent / "setup" / f"{script or tool}.sh").read_text()
    env = {"PATH": "$HOST_PATH"}
    return (
        Write(title="Write setup.sh", stage="toolchain", path=path, content=literal(text)),
        Run(title=title, stage="toolchain", argv=("sh", path), cwd=f"$TOOLS/{tool}", env=env),
    )


def _newest_up_to(choices: tuple[str, ...], ceiling: str) -> str:
    return versions.newest(one for one in choices if versions.at_most(one, ceiling)) or choices[0]

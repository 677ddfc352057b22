"""The fourth step: the compiler and its flags, and changes to the source."""

from builds import catalog
from builds.catalog.compilers import Compiler
from builds.core import versions
from builds.queueing import uploads
from builds.recipes.checks import default_jobs
from builds.recipes.parsing.names import IOS_ARCHITECTURES
from builds.recipes.parsing.plain import MAX_ITEMS
from builds.web.wizard import answers as answering
from builds.web.wizard.answers import OFF, ON
from builds.web.wizard.questions import Asker, Option, Question, Section, plain_options


def sections(ask: Asker) -> list[Section]:
    ios = Section("iOS", [_architectures(ask)], template="wizard/_graph.html")
    cures = _cures(ask)
    return [
        *([ios] if ask.recipe.route == "makefile" else []),
        Section("Tools", [_compiler(ask), _bazel(ask), _jobs(ask)]),
        Section(
            "Cures",
            cures,
            help="Each works around a known failure of this build."
            if cures
            else "No known failure of this build needs a cure.",
        ),
        Section("Your patches", [], template="wizard/_patches.html"),
        Section("C++ and flags", _language(ask), is_folded=True),
        Section(
            "Dependency overrides",
            [],
            is_folded=True,
            help="Replaces an archive that the build downloads, such as Eigen, with another URL or "
            f"with a file of up to {uploads.size_limit() >> 20} MB.",
            template="wizard/_overrides.html",
            rows=_overrides(ask),
        ),
        Section("Oldest system", _oldest_system(ask), is_folded=True),
    ]


def _compiler(ask: Asker) -> Question:
    release, system = ask.release, ask.recipe.target.system
    names = {
        "linux": [release.default_clang, release.default_gcc],
        "windows": ["msvc-2022", "msvc-2019", "msvc-2017", "msvc-2015"],
    }.get(system, [])
    listed = dict.fromkeys([ask.default("compiler"), *names])
    options = [Option(name, Compiler.named(name).label) for name in listed if name != "system"]
    options.append(Option("system", "The worker's own"))
    help = "GCC and Clang are installed for the build. Under Other, write gcc-12 or clang-17."
    return ask.select("compiler", "Compiler", help, options)


def _bazel(ask: Asker) -> Question:
    release = ask.release
    span = f"{release.bazel_min}-{release.bazel_max}"
    others = catalog.bazels_in_registries(ask.recipe.platform)
    listed = [release.bazel, *(one for one in others if versions.within(one, span))]
    help = f"Each release needs its own Bazel. This one pins {release.bazel}."
    return ask.select("bazel", "Bazel", help, plain_options(listed, "Bazel {}"))


def _jobs(ask: Asker) -> Question:
    worker = ask.assessment.worker
    usual = f"{default_jobs(ask.recipe, worker.facts)} on {worker}" if worker else "by memory"
    help = "How many files are compiled at once. Too many for the memory get the compiler killed."
    return ask.text("jobs", "Parallel jobs", help, default=usual)


def _cures(ask: Asker) -> list[Question]:
    """Those that the build needs, and any others that a recipe file or a diagnosis has named."""
    recipe, known = ask.recipe, catalog.cures()
    named = [name for name in known if f"fixes.{name}" in ask.answers]
    switches = [("cures", name, is_on) for name, is_on in recipe.cures.items() if name not in named]
    switches += [("fixes", name, name in recipe.fixes) for name in named]
    return [
        ask.switch(f"{table}.{name}", known[name].title, known[name].reason, is_on)
        for table, name, is_on in switches
    ]


def _language(ask: Asker) -> list[Question]:
    return [
        ask.select(
            "cxx_standard",
            "C++ standard",
            "Custom operations must be compiled with the same standard as the wheel.",
            plain_options(("c++11", "c++14", "c++17", "c++20")),
            default=ask.release.cxx_standard,
        ),
        ask.select(
            "cxx11_abi",
            "C++11 ABI",
            "libstdc++'s layout of strings. The official wheels have the old one until 2.8.",
            [Option(ON, "New"), Option(OFF, "Old")],
            default="the compiler's",
            takes_other=False,
        ),
        ask.lines("compiler_flags", "Compiler flags", "Added to every compile, such as -O3."),
        ask.lines("bazel_flags", "Bazel flags", "Added to bazel build, such as --config=dbg."),
    ]


def _overrides(ask: Asker) -> dict[int, list[Question]]:
    """Those that there are, and an empty row for the next."""
    rows = answering.override_rows(ask.answers)
    spare = [row for row in range(MAX_ITEMS) if row not in rows][:1]
    fields = {
        "name": ("Dependency", "Its name in the workspace, such as eigen_archive."),
        "url": ("URL", "Leave it empty for an uploaded file."),
        "sha256": ("SHA-256", "An upload fills it in."),
        "strip_prefix": ("Strip prefix", "The folder inside the archive, if there is one."),
    }
    return {
        row: [ask.text(f"overrides.{row}.{key}", *words) for key, words in fields.items()]
        for row in rows + spare
    }


def _oldest_system(ask: Asker) -> list[Question]:
    helps = {
        "glibc": "On Linux, a wheel that needs a newer C library fails. 2.28 is Rocky Linux 8's.",
        "GLIBCXX": "The same limit for the C++ library.",
    }
    keys = {label: f"oldest_system.{label.lower()}" for label in helps}
    return [
        ask.text(key, name, helps[name], default=ask.default(key)) for name, key in keys.items()
    ]


def _architectures(ask: Asker) -> Question:
    return ask.text(
        "ios_architectures",
        "Architectures",
        "Each is a compile of its own. Every iPhone since 2013 is arm64.",
        options=plain_options(IOS_ARCHITECTURES),
        chosen=ask.recipe.ios_architectures,
    )

"""Recipes and lengths of time, in words."""

from collections.abc import Collection
from datetime import timedelta

from builds.recipes import failures
from builds.recipes.recipe import ArchiveSource, FolderSource, GitSource, Recipe, Source

KEY_OF = {
    **{label: label.lower() for label in ("Package", "Source", "Platform", "Python", "CPU")},
    **{label: label.lower() for label in ("CUDA", "Compiler", "Patches", "Overrides")},
    "Capabilities": "cuda",
    "Build system": "bazel",
    "Oldest system": "oldest_system",
    "C++ standard": "cxx_standard",
    "C++11 ABI": "cxx11_abi",
    "Compiler flags": "compiler_flags",
    "Bazel flags": "bazel_flags",
}


def duration(length: timedelta | float | None) -> str:
    if length is None:
        return "—"
    total = length.total_seconds() if isinstance(length, timedelta) else length
    minutes, seconds = divmod(max(0, round(total)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    if hours:
        return f"{hours} h {minutes} min".removesuffix(" 0 min")
    return f"{minutes} min {seconds} s".removesuffix(" 0 s") if minutes else f"{seconds} s"


def recipe_title(recipe: Recipe) -> str:
    return f"{recipe.package} {recipe.tensorflow}"


def recipe_line(recipe: Recipe) -> str:
    cuda = f"CUDA {recipe.cuda.version}" if recipe.cuda else ""
    parts = (f"Python {recipe.python}", recipe.platform, recipe.cpu, cuda)
    return " · ".join(filter(None, parts))


def recipe_facts(recipe: Recipe) -> list[tuple[str, str]]:
    """A label and a value for each choice that applies."""
    oldest = recipe.oldest_system
    facts = {
        "Package": recipe_title(recipe),
        "Source": _source(recipe.source),
        "Platform": recipe.platform,
        "Python": recipe.python,
        "CPU": recipe.cpu,
        **_cuda_facts(recipe),
        "Compiler": recipe.compiler,
        "Build system": f"Bazel {recipe.bazel}" if recipe.bazel else recipe.route,
        "Features on": ", ".join(name for name, on in recipe.features.items() if on),
        "Features off": ", ".join(name for name, on in recipe.features.items() if not on),
        "Oldest system": f"glibc {oldest.glibc}, GLIBCXX {oldest.glibcxx}"
        if recipe.target.system == "linux"
        else None,
        "C++ standard": recipe.cxx_standard,
        "C++11 ABI": {True: "on", False: "off", None: None}[recipe.cxx11_abi],
        "Compiler flags": " ".join(recipe.compiler_flags),
        "Bazel flags": " ".join(recipe.bazel_flags),
        "Cures": ", ".join(cure.name for cure in failures.applied(recipe)),
        "Cures switched off": ", ".join(name for name, on in recipe.cures.items() if not on),
        "Patches": ", ".join(patch.name for patch in recipe.patches),
        "Overrides": ", ".join(f"{each.name} ({each.sha256[:8]})" for each in recipe.overrides),
        "Architectures": ", ".join(recipe.ios_architectures),
        "Graph": recipe.graph.name if recipe.graph else None,
    }
    return [(label, value) for label, value in facts.items() if value]


def stated_facts(recipe: Recipe, keys: Collection[str] | None) -> list[tuple[str, str]]:
    """Only those that come from these keys of the recipe. None stands for all."""
    facts = recipe_facts(recipe)
    return facts if keys is None else [fact for fact in facts if KEY_OF.get(fact[0]) in keys]


def _cuda_facts(recipe: Recipe) -> dict[str, str | None]:
    if not (cuda := recipe.cuda):
        return {"CUDA": "none"}
    return {
        "CUDA": f"{cuda.version}, compiled with {cuda.compiler}",
        "cuDNN": cuda.cudnn,
        "Capabilities": ", ".join(cuda.capabilities),
        "CUDA toolkit": cuda.path,
    }


def _source(source: Source) -> str:
    match source:
        case GitSource():
            return f"{source.git} at {source.ref}"
        case ArchiveSource():
            return f"{source.archive} ({source.sha256[:8]})"
        case FolderSource():
            return source.folder
        case _:
            return {"upstream": "upstream archive", "debian": "Debian's package"}[source]

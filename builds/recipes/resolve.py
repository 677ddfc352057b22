"""The one validator: answers from a file, the wizard, the API or a preset become a Recipe."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from builds import catalog
from builds.catalog import Release
from builds.core.errors import BadInput
from builds.recipes import defaults, failures, lookup
from builds.recipes.recipe import RECIPE_FORMAT, Cuda, OldestSystem, Recipe
from builds.recipes.typed import names, own_code, plain
from builds.recipes.typed.capabilities import capabilities
from builds.recipes.typed.plain import Unreadable, shown

USUAL: dict[str, Any] = {"package": "tensorflow", "platform": "linux-x86_64", "source": "upstream"}
CUDA_READERS: dict[str, Callable[[Any], Any]] = {
    "version": names.cuda,
    "cudnn": names.cudnn,
    "capabilities": capabilities,
    "compiler": lambda value: plain.choice(value, ("nvcc", "clang")),
    "path": own_code.toolkit_path,
}
CUDA_ALIASES = dict.fromkeys(
    ("capability", "compute_capability", "compute_capabilities"), "capabilities"
)
NOT_IN_A_RECIPE = {
    "jobs": "It does not change the wheel, so give it with the build, as --jobs.",
    "version": "Did you mean tensorflow?",
    "march": "Did you mean cpu?",
    "gpu": "Did you mean cuda?",
}


class InvalidRecipe(BadInput):
    """`problems` holds a message for each field at fault, such as `python` or `cuda.version`."""

    def __init__(self, problems: dict[str, str]) -> None:
        message = "\n".join(f"{field}: {problem}" for field, problem in problems.items())
        super().__init__("invalid-recipe", message)
        self.problems = problems


def resolve(data: Mapping[str, Any]) -> Recipe:
    """Refuses what has no meaning. Whether the build can work is for the checks to say."""
    given = _read(data)
    release = catalog.release(given["tensorflow"])
    values = USUAL | given
    values |= _tools(release, values)
    offered = catalog.questions(
        values["tensorflow"],
        values["platform"],
        values["package"],
        values["route"],
        values["cuda"] is not None,
    )
    chosen = given.get("features", {})
    values["features"] = {
        name: chosen.get(name, question.default)
        for name, question in offered.items()
        if question.is_offered
    }
    recipe = Recipe(**values)
    if problems := _unoffered(recipe, chosen) | _contradictions(recipe):
        raise InvalidRecipe(problems)
    return failures.up_to_date(recipe)


def _read(data: object) -> dict[str, Any]:
    try:
        typed = plain.entries(data)
    except Unreadable as error:
        raise InvalidRecipe({error.key or "recipe": error.message}) from None
    if names.is_development_branch(typed.get("tensorflow")):
        typed.setdefault("source", {"ref": "master"})
    given, problems = {}, {}
    for key, value in typed.items():
        try:
            given[key] = READERS[key](value) if key in READERS else _refuse_key(key)
        except Unreadable as error:
            problems[f"{key[:60]}.{error.key}".rstrip(".")] = error.message
    if "format" in problems:  # A later format may give the other keys other meanings.
        raise InvalidRecipe({"format": problems["format"]})
    if "tensorflow" not in typed:
        problems["tensorflow"] = 'It is missing. Name a release, as in tensorflow = "2.15".'
    if problems:
        raise InvalidRecipe(problems)
    return given


def _refuse_key(key: str) -> NoReturn:
    nested = {name: f"features.{name}" for name in catalog.features()}
    nested |= {name: f"cuda.{name}" for name in ("cudnn", "capabilities")}
    nested |= {"cuda_version": "cuda.version", "compute_capabilities": "cuda.capabilities"}
    hint = (
        NOT_IN_A_RECIPE.get(key)
        or (f"Did you mean {nested[key]}?" if key in nested else "")
        or plain.suggestion(key, [*READERS, *nested.values()]).strip()
        or f"The keys are {', '.join(READERS)}."
    )
    raise Unreadable(f"A recipe has no such key. {hint}")


def _format(value: object) -> int:
    text = plain.word(value)
    if not (text.isascii() and text.isdecimal() and int(text) > 0):
        raise Unreadable(f"{shown(value)} is not a format number. Leave the key out.")
    if int(text) > RECIPE_FORMAT:
        raise Unreadable(
            f"The recipe has format {shown(int(text))}, and this tfwizard reads only up to "
            f"{RECIPE_FORMAT}. Upgrade tfwizard."
        )
    return RECIPE_FORMAT


def _inner_table(
    value: object, readers: Mapping[str, Callable[[Any], Any]], aliases: Mapping[str, str]
) -> dict[str, Any]:
    _refuse_outer_keys(plain.entries(value, aliases).keys() - readers.keys())
    return plain.table(value, readers, aliases=aliases)


def _refuse_outer_keys(keys: Iterable[str]) -> None:
    """In TOML, a line added at the end of a file lands in its last table."""
    for key in sorted(keys):
        if key in READERS:
            raise Unreadable(f"{key} is a key of the recipe itself: move it above the tables.", key)


def _features(value: object) -> dict[str, bool]:
    known = catalog.features()
    aliases = {alias: name for name, feature in known.items() for alias in feature.aliases}
    if isinstance(value, list | tuple | str):
        value = dict.fromkeys(plain.words(value), True)
    return _inner_table(value, dict.fromkeys(known, plain.switch), aliases)


def _cuda(value: object) -> dict[str, Any] | None:
    if isinstance(value, Mapping):
        return _inner_table(value, CUDA_READERS, CUDA_ALIASES)
    if isinstance(value, bool) or plain.word(value) in plain.YES + plain.NO:
        return {} if plain.switch(value) else None
    return {"version": names.cuda(value)}


def _oldest_system(value: object) -> OldestSystem:
    def library(name: str, prefix: str, example: str) -> Callable[[object], str]:
        def read(typed: object) -> str:
            version = names.dotted(typed, name, example)
            if not version.startswith(prefix):
                raise Unreadable(f"{shown(typed)} is not a version such as {example}.")
            return version

        return read

    readers = {
        "glibc": library("glibc", "2.", "2.28"),
        "glibcxx": library("glibcxx", "3.4.", "3.4.25"),
    }
    return OldestSystem(**_inner_table(value, readers, {}))


def _cures(value: object) -> dict[str, bool]:
    given, switches = plain.entries(value), {}
    _refuse_outer_keys(given)
    for key, typed in given.items():
        name = key.replace("_", "-")
        try:
            switches[plain.choice(name, failures.cures())] = plain.switch(typed)
        except Unreadable as error:
            raise Unreadable(error.message, name[:60]) from None
    return switches


def _fixes(value: object) -> tuple[str, ...]:
    return tuple(sorted({plain.choice(name, failures.cures()) for name in plain.words(value)}))


def _ios_architectures(value: object) -> tuple[str, ...]:
    return tuple(sorted({plain.choice(one, names.IOS_ARCHITECTURES) for one in plain.words(value)}))


READERS: dict[str, Callable[[Any], Any]] = {
    "format": _format,
    "tensorflow": names.tensorflow,
    "package": names.package,
    "platform": names.platform,
    "route": names.route,
    "source": own_code.source,
    "python": names.python,
    "bazel": names.bazel,
    "compiler": names.compiler,
    "cpu": names.cpu,
    "features": _features,
    "cuda": _cuda,
    "oldest_system": _oldest_system,
    "cxx_standard": names.cxx_standard,
    "cxx11_abi": plain.switch,
    "compiler_flags": own_code.compiler_flags,
    "bazel_flags": own_code.bazel_flags,
    "cures": _cures,
    "fixes": _fixes,
    "patches": own_code.patches,
    "overrides": own_code.overrides,
    "ios_architectures": _ios_architectures,
    "graph": own_code.upload,
}


def _tools(release: Release, values: dict[str, Any]) -> dict[str, Any]:
    platform = values["platform"]
    route = values.get("route") or defaults.route(release, platform)
    libraries = values.get("cuda")
    if libraries is not None:
        libraries = libraries | defaults.cuda_libraries(release, platform, libraries)
    compiler = defaults.compiler(release, platform, values.get("compiler"), libraries)
    cuda: Cuda | None = defaults.cuda(libraries, compiler, platform) if libraries else None
    bazel = values.get("bazel")
    # Selective registration runs a program that Bazel builds.
    if route == "bazel" or "graph" in values:
        bazel = defaults.bazel(release, platform, values["source"], bazel)
    return {
        "route": route,
        "python": values.get("python") or release.tested(platform).python_versions[-1],
        "bazel": bazel,
        "compiler": compiler,
        "cpu": values.get("cpu") or defaults.cpu(release, platform),
        "cuda": cuda,
    }


def _unoffered(recipe: Recipe, chosen: dict[str, bool]) -> dict[str, str]:
    """An answer to a question that is not asked is harmless only if it is true anyway."""
    return {
        f"features.{name}": (
            f"{question.feature.label} cannot be turned {'on' if chosen[name] else 'off'} in "
            f"{recipe.package} {recipe.tensorflow}. {question.why_not}"
        )
        for name, question in lookup.questions(recipe).items()
        if not question.is_offered and chosen.get(name, question.default) != question.default
    }


def _contradictions(recipe: Recipe) -> dict[str, str]:
    problems = {}
    if not catalog.covers(catalog.route_support(recipe.route).platforms, recipe.platform):
        problems["route"] = f"The {recipe.route} route does not build for {recipe.platform}."
    if recipe.source == "debian" and recipe.tensorflow != catalog.DEBIAN_VERSION:
        problems["source"] = (
            f"Debian has the source of {catalog.DEBIAN_VERSION} only, not of {recipe.tensorflow}."
        )
    for field, routes in ONLY_ON_ROUTES.items():
        if getattr(recipe, field) not in (None, ()) and recipe.route not in routes:
            problems[field] = f"The {recipe.route} route has no use for it. Leave it out."
    if recipe.bazel and recipe.route != "bazel" and not recipe.graph:
        problems["bazel"] = f"The {recipe.route} route does not use Bazel. Leave it out."
    for name in recipe.fixes:
        if not recipe.cures.get(name, True):
            problems[f"cures.{name}"] = "It is switched off here, and also named in fixes."
    return problems


ONLY_ON_ROUTES = {
    "bazel_flags": ("bazel",),
    "ios_architectures": ("makefile",),
    "graph": ("makefile",),
}

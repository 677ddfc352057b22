"""The steps that change the source: the user's patches, cures, and replaced dependencies."""

import re
from importlib.resources import files

from builds.core import versions
from builds.core.errors import BadInput
from builds.plans import redirect
from builds.plans.routes import windows
from builds.plans.steps import Edit, Fetch, Run, Step, Write, literal
from builds.recipes import failures
from builds.recipes.diffs import parse_diff, render_diff
from builds.recipes.facts import TreeFacts
from builds.recipes.recipe import Override, Recipe

# TensorFlow's download rule refuses an address that does not name its mirror of the day.
ARCHIVES = "$WORK/overrides/mirror.bazel.build/mirror.tensorflow.org"
REDIRECT = "$WORK/overrides/redirect.py"
GUARD = f"{redirect.GUARD}.bzl"
CMAKE = "tensorflow/contrib/cmake"
MAKEFILE = "tensorflow/contrib/makefile"
GONE = "If the address is gone, give the override another one, or upload the archive."


def steps(recipe: Recipe, tree: TreeFacts | None = None) -> list[Step]:
    # A diff needs its lines as they were, while a cure only needs its anchor. So diffs come first.
    planned: list[Step] = [*user_patches(recipe), *cure_edits(recipe)]
    overrides = overrides_in(recipe, tree)
    for override in overrides:
        if recipe.route == "cmake":
            planned += cmake_override(override)
        if recipe.route == "makefile":
            planned += makefile_override(override)
    if overrides and (recipe.route == "bazel" or recipe.graph):
        planned += bazel_overrides(overrides, recipe, tree)
    return planned


def overrides_in(recipe: Recipe, tree: TreeFacts | None) -> list[Override]:
    """A user's own source may lack the dependency that a cure replaces."""
    declared = tree.repositories if tree and not isinstance(recipe.source, str) else None
    return [
        override
        for override in failures.overrides(recipe)
        if declared is None or override.name in declared or override in recipe.overrides
    ]


def bazelrc_lines(recipe: Recipe) -> list[str]:
    """Told not to download, Bazel 4 and later refuse even a file: address, but not a distdir."""
    if failures.overrides(recipe) and recipe.bazel and versions.major(recipe.bazel) >= 4:
        return [f'common "--distdir={ARCHIVES}"']
    return []


def user_patches(recipe: Recipe) -> list[Edit]:
    return [
        Edit(
            title=f"Apply {patch.name}",
            stage="source",
            diff=render_diff(parse_diff(patch.diff)),
            encoding=patch.encoding,
        )
        for patch in recipe.patches
    ]


def cure_edits(recipe: Recipe) -> list[Edit]:
    """In a file that is not upstream's the fault may be gone, so a cure that nobody asked for
    by name gives way there."""
    patched = {change.path for patch in recipe.patches for change in parse_diff(patch.diff)}
    planned = []
    for cure in failures.applied(recipe):
        for edit in cure.edits_for(recipe.tensorflow):
            may_differ = not isinstance(recipe.source, str) or edit.file in patched
            optional = edit.optional or (may_differ and cure.name not in recipe.fixes)
            details = edit.model_dump(exclude={"releases", "optional"})
            planned.append(Edit(title=cure.title, stage="source", optional=optional, **details))
    return planned


def bazel_overrides(
    overrides: list[Override], recipe: Recipe, tree: TreeFacts | None
) -> list[Step]:
    known = tree.repositories if tree else None
    for override in overrides:
        if known is not None and override.name not in known:
            message = redirect.unknown_name(override.name, known)
            raise BadInput("unknown-dependency", message, "Correct the name of the override.")
    program = files("builds.plans").joinpath("redirect.py").read_text("utf-8")
    return [
        *(fetch(each, f"{ARCHIVES}/{each.name}", unpack=False) for each in overrides),
        Write(
            title="Write the program that replaces dependencies",
            stage="configure",
            path=REDIRECT,
            content=literal(program),
        ),
        *guard(recipe),
        *(point_bazel_at(override, recipe) for override in overrides),
    ]


def guard(recipe: Recipe) -> list[Write]:
    """Until 1.4 the trees use Bazel's native rules, which refuse a second declaration."""
    if not versions.at_least(recipe.tensorflow, "1.5"):
        return []
    text = files("builds.plans").joinpath(GUARD).read_text("utf-8")
    if not versions.at_least(recipe.bazel or recipe.release.bazel, "0.17"):
        # Its http_archive may lack what the guard passes on, so the guard only stops the build.
        text = re.sub(r"(?m)^load\(.*", "http_archive = None", text)
    title = "Write the rule that puts the replacements first"
    return [Write(title=title, stage="configure", path=f"$SRC/{GUARD}", content=literal(text))]


def point_bazel_at(override: Override, recipe: Recipe) -> Run:
    on_windows = recipe.target.system == "windows"
    python = windows.PYTHON if on_windows else "$TOOLS/python/bin/python"
    archive = f"{ARCHIVES}/{override.name}"
    details = (override.name, archive, literal(override.strip_prefix))
    return Run(
        title=f"Set the urls, sha256 and strip_prefix of {override.name} in its workspace.bzl",
        stage="configure",
        argv=(python, REDIRECT, "$SRC", *details),
        env={"PATH": windows.search_path() if on_windows else "$HOST_PATH"},
        timeout_seconds=600,
        remedy="Correct the override's name, archive or strip prefix.",
    )


def cmake_override(override: Override) -> list[Step]:
    """Replaces the whole download, as eigen.cmake would only find a Bitbucket address."""
    project = project_name(override)
    return [
        Edit(
            title=f"Take {override.name} from the replacement",
            stage="source",
            file=f"{CMAKE}/external/{project}.cmake",
            anchor=f"ExternalProject_Add({project}",
            pattern=r"(?:^[ \t]*(?:URL|URL_HASH|GIT_REPOSITORY|GIT_TAG) .*\n)+",
            replacement=f'    URL "${{PROJECT_SOURCE_DIR}}/overrides/{project}"\\n',
            everywhere=True,
        ),
        fetch(override, f"$SRC/{CMAKE}/overrides/{project}", unpack=True),
    ]


def makefile_override(override: Override) -> list[Step]:
    project = project_name(override)
    replacement = f"{MAKEFILE}/overrides/{project}"
    return [
        Edit(
            title=f"Take {override.name} from the replacement",
            stage="source",
            file=f"{MAKEFILE}/download_dependencies.sh",
            pattern=rf'^download_and_extract \S+ ("\$\{{DOWNLOADS_DIR\}}/{re.escape(project)}")',
            replacement=rf"mkdir -p \1 && cp -R {replacement}/. \1",
        ),
        fetch(override, f"$SRC/{replacement}", unpack=True),
    ]


def project_name(override: Override) -> str:
    """CMake and make know Bazel's `eigen_archive` as `eigen`."""
    return re.sub(r"^(com_googlesource_code|com_google|org)_|_(archive|git)$", "", override.name)


def fetch(override: Override, into: str, *, unpack: bool) -> Fetch:
    return Fetch(
        title=f"Fetch the replacement for {override.name}",
        stage="source",
        kind="archive" if unpack else "file",
        url=literal(override.url) if override.url else f"$UPLOADS/{override.sha256}",
        sha256=override.sha256 or None,
        strip_prefix=literal(override.strip_prefix) if unpack else None,
        into=into,
        remedy=GONE,
    )

"""What a bundle cannot hold, so that the other machine must have it or reach it."""

from collections.abc import Iterator
from xml.etree import ElementTree

from builds import catalog
from builds.plans.steps import RunBazel
from builds.recipes import failures
from builds.recipes.recipe import FolderSource, Recipe
from builds.worker.attempt import Attempt
from builds.worker.sandbox import Sandbox

DECLARATIONS = "$WORK/repositories.xml"
REMEDY = "Override it with an archive, or declare it as one in a patch."


def by_bazel(attempt: Attempt, box: Sandbox) -> list[str]:
    """Bazel's cache finds a download by its checksum, so it keeps no clone and no unpinned file."""
    compiling = next(
        step for step in attempt.plan.steps_in("compile") if isinstance(step, RunBazel)
    )
    query = RunBazel(
        command="query",
        title="List the repositories that the source declares",
        stage="preflight",
        # In Bazel 7, //external:all is empty.
        argv=(compiling.program, "query", "--output=xml", "//external:*"),
        env=compiling.env,
        stdout=DECLARATIONS,
        optional=True,
    )
    attempt.run_command(query, box)
    fetched = {path.name for path in attempt.files.path("$WORK/bazel").glob("*/external/*")}
    replaced = {override.name for override in failures.overrides(attempt.plan.recipe)}
    try:
        rules = ElementTree.parse(attempt.files.path(DECLARATIONS)).findall("rule")
    except (OSError, ElementTree.ParseError):
        rules = []
    if not rules:
        return ["any dependency that Bazel clones with git, as Bazel would not list them."]
    return sorted(_uncached(rules, fetched - replaced))


def _uncached(rules: list[ElementTree.Element], names: set[str]) -> Iterator[str]:
    for rule in rules:
        name = rule.attrib["name"].removeprefix("//external:")
        if name not in names:
            continue
        given = {each.get("name"): each.get("value") for each in rule}
        urls = [each.get("value") for each in rule.findall("list[@name='urls']/string")]
        addresses = [url for url in (given.get("url"), *urls) if url and "://" in url]
        remote = [url for url in addresses if not url.startswith("file:")]
        if given.get("remote"):
            yield f"{name}, which Bazel clones from {given['remote']}. {REMEDY}"
        elif remote and not (given.get("sha256") or given.get("integrity")):
            yield f"{name}, which Bazel downloads from {remote[0]} with no checksum. {REMEDY}"


def of_recipe(recipe: Recipe, attempt: Attempt) -> Iterator[str]:
    """What is taken from this machine as it is."""
    if isinstance(recipe.source, FolderSource):
        yield f"the source folder {recipe.source.folder}. Copy it as well."
    for override in recipe.overrides:
        if override.url is None:
            yield f"the file that replaces {override.name}. Copy it with the recipe."
    if recipe.bazel in attempt.worker.bazels:
        yield f"Bazel {recipe.bazel}, which is this machine's own. Install it there."
    if not catalog.conda_has_compiler(recipe.compiler, recipe.platform):
        yield f"the compiler ({recipe.compiler}), which is this machine's own. Install it there."
    is_hermetic = recipe.release.cuda_scheme == "hermetic"
    has_toolkit = any(tool.name == "cuda" for tool in attempt.tools)
    if recipe.cuda and not has_toolkit and (recipe.cuda.path or not is_hermetic):
        yield f"CUDA {recipe.cuda.version} and cuDNN, which are this machine's own. Install them."

"""Where the tree comes from."""

from builds import catalog
from builds.plans import debian
from builds.plans.steps import Fetch, literal
from builds.recipes.recipe import ArchiveSource, FolderSource, GitSource, Recipe


def tree(recipe: Recipe) -> Fetch:
    """The first step of every plan."""
    step = Fetch(title="Fetch TensorFlow", stage="source", url="", into="$SRC")
    match recipe.source:
        case "debian":
            return debian.tree()
        case GitSource(git=url, ref=ref):
            details: dict[str, str | None] = {"kind": "git", "url": literal(url), "ref": ref}
        case ArchiveSource(archive=url, sha256=checksum):
            details = {"url": literal(url), "sha256": checksum}
        case FolderSource(folder=folder):
            details = {"kind": "folder", "url": literal(folder), "title": "Copy the source folder"}
        case _:
            url, sha256 = catalog.upstream_archive(recipe.tensorflow)
            details = {"url": url, "sha256": sha256}
    return step.model_copy(update=details)

"""All that a check looks at."""

from dataclasses import dataclass
from functools import cached_property

from builds import catalog
from builds.recipes.checks.findings import Finding, Fix, refuse, warn
from builds.recipes.facts import TreeFacts
from builds.recipes.failures import Situation
from builds.recipes.hardware.description import Hardware
from builds.recipes.recipe import GitSource


@dataclass(frozen=True)
class Subject(Situation):
    tree: TreeFacts | None = None
    jobs: int | None = None
    target: Hardware | None = None

    @cached_property
    def release(self) -> catalog.Release:
        return self.recipe.release

    @property
    def name(self) -> str:
        return f"TensorFlow {self.release.series}"

    @cached_property
    def is_unreleased_git(self) -> bool:
        source = self.recipe.source
        if not isinstance(source, GitSource):
            return False
        is_upstream = source.git.rstrip("/").removesuffix(".git") == catalog.UPSTREAM
        released = (f"v{self.recipe.tensorflow}", f"r{self.release.series}")
        return not (is_upstream and source.ref in released)

    def release_refuses(self, code: str, field: str, message: str, *fixes: Fix) -> Finding:
        """A limit of the release is only a warning for a tree that the catalog does not know."""
        if self.release.is_known and not self.is_unreleased_git:
            return refuse(code, field, message, *fixes)
        return warn(code, field, f"{message} This source may differ.", *fixes)

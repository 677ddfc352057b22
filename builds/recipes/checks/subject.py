"""All that a rule judges."""

from dataclasses import dataclass
from functools import cached_property

from builds.recipes import catalog
from builds.recipes.checks.findings import Finding, Fix, refuse, warn
from builds.recipes.compilers import Compiler
from builds.recipes.facts import TreeFacts, WorkerFacts
from builds.recipes.hardware.machine import Hardware
from builds.recipes.recipe import GitSource, Recipe


@dataclass(frozen=True)
class Subject:
    recipe: Recipe
    worker: WorkerFacts | None = None
    tree: TreeFacts | None = None
    jobs: int | None = None
    target: Hardware | None = None

    @cached_property
    def release(self) -> catalog.Release:
        return catalog.release(self.recipe.tensorflow)

    @property
    def name(self) -> str:
        return f"TensorFlow {self.release.series}"

    @property
    def system(self) -> str:
        return catalog.system_of(self.recipe.platform)

    @property
    def is_lite(self) -> bool:
        return self.recipe.package == "tflite-runtime"

    @cached_property
    def builder(self) -> WorkerFacts | None:
        """The worker, unless it is of the wrong platform."""
        if self.worker is None:
            return None
        for_ios = self.system == "ios" and self.worker.platform.startswith("macos")
        return self.worker if for_ios or self.worker.platform == self.recipe.platform else None

    @cached_property
    def compiler(self) -> Compiler:
        """Only on Linux is `system` looked up: Apple numbers its Clang in its own way."""
        is_system = self.recipe.compiler == "system" and self.system == "linux"
        own = self.builder.system_compiler if self.builder and is_system else None
        return Compiler.named(own or self.recipe.compiler)

    @cached_property
    def cpu(self) -> catalog.Cpu | None:
        is_native = self.recipe.cpu == "native" and self.builder
        return catalog.cpu(self.builder.cpu if is_native and self.builder else self.recipe.cpu)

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

"""When a known failure arises."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from builds import catalog
from builds.catalog import Route
from builds.catalog.compilers import Compiler
from builds.catalog.loading import Entry, Span
from builds.core import versions
from builds.recipes.facts import WorkerFacts
from builds.recipes.recipe import Cuda, Recipe


@dataclass(frozen=True)
class Situation:
    """A recipe, and the worker that gives `system` and `native` their meaning."""

    recipe: Recipe
    worker: WorkerFacts | None = None
    on_any_worker: bool = field(default=False, kw_only=True)  # they may then mean anything

    @property
    def system(self) -> str:
        return self.recipe.target.system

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


class Condition(Entry):
    """It holds where every key that is given does."""

    releases: Span = "any"
    package: Literal["full", "lite", "any"] = "any"
    platforms: tuple[str, ...] = ()  # or systems, such as "linux"
    route: Route | None = None
    python: Span = "any"
    bazel: Span | None = None
    compilers: dict[Literal["gcc", "clang", "msvc"], Span] = {}  # any of them
    installed_compiler: bool = False  # one that the plan installs, not the machine's own
    new_glibc: bool = False  # the headers may be those of glibc 2.30 or later
    cxx_standard: Span | None = None
    cpu_level: Span | None = None  # of x86-64
    cpu_flag: str | None = None  # as /proc/cpuinfo names it
    feature: str | None = None  # one that is on
    without: str | None = None  # a feature that is switched off, or "cuda"
    cuda: Span | None = None  # "any" for every CUDA build
    cudnn: Span | None = None
    capability: Span | None = None  # any of those chosen
    cuda_compiler: Literal["nvcc", "clang"] | None = None

    def holds_in(self, situation: Situation) -> bool:
        recipe = situation.recipe
        return (
            versions.within(recipe.tensorflow, self.releases)
            and self.package in ("any", "lite" if situation.is_lite else "full")
            and catalog.covers(self.platforms, recipe.platform)
            and self.route in (None, recipe.route)
            and versions.within(recipe.python, self.python)
            and _is_within(recipe.bazel, self.bazel)
            and _is_within(recipe.cxx_standard, self.cxx_standard)
            and (not self.feature or recipe.features.get(self.feature, False))
            and (not self.without or _is_off(recipe, self.without))
            and self._cuda_fits(recipe.cuda)
            and self._cpu_fits(situation)
            and self._compiler_fits(situation)
            and (not self.installed_compiler or _installs_compiler(recipe))
            and (not self.new_glibc or _may_have_new_glibc(recipe))
        )

    def _cpu_fits(self, situation: Situation) -> bool:
        if situation.on_any_worker and situation.recipe.cpu == "native":
            return True
        if self.cpu_flag and not (situation.cpu and self.cpu_flag in situation.cpu.flags):
            return False
        level = situation.cpu.level if situation.cpu else None
        return _is_within(str(level) if level else None, self.cpu_level)

    def _compiler_fits(self, situation: Situation) -> bool:
        if not self.compilers:
            return True
        if situation.on_any_worker and situation.recipe.compiler == "system":
            return situation.system == "linux" and bool(self.compilers.keys() - {"msvc"})
        return any(situation.compiler.is_in(*wanted) for wanted in self.compilers.items())

    def _cuda_fits(self, cuda: Cuda | None) -> bool:
        if cuda is None:
            return not (self.cuda or self.cudnn or self.capability or self.cuda_compiler)
        return (
            _is_within(cuda.version, self.cuda)
            and _is_within(cuda.cudnn, self.cudnn)
            and any(_is_within(one, self.capability) for one in cuda.capabilities)
            and self.cuda_compiler in (None, cuda.compiler)
        )


def _installs_compiler(recipe: Recipe) -> bool:
    return catalog.conda_has_compiler(recipe.compiler, recipe.platform)


def _may_have_new_glibc(recipe: Recipe) -> bool:
    """A compiler that we install has the oldest system's headers; any other has the machine's."""
    if _installs_compiler(recipe):
        return versions.at_least(recipe.oldest_system.glibc, "2.30")
    return True


def _is_off(recipe: Recipe, name: str) -> bool:
    return recipe.cuda is None if name == "cuda" else recipe.features.get(name) is False


def _is_within(version: str | None, span: str | None) -> bool:
    return span is None or (version is not None and versions.within(version, span))

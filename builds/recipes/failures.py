"""Which known failures a recipe meets, and which cures it gets."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from builds import catalog
from builds.catalog import Condition, Cure, KnownFailure
from builds.catalog.compilers import Compiler
from builds.core import versions
from builds.recipes.facts import WorkerFacts
from builds.recipes.recipe import Cuda, Override, Recipe


class InstalledRocm(NamedTuple):
    folder: str
    version: str


@dataclass(frozen=True)
class Situation:
    """A recipe, and the worker that gives `system` and `native` their meaning."""

    recipe: Recipe
    worker: WorkerFacts | None = None
    on_any_worker: bool = field(default=False, kw_only=True)  # they may then mean anything

    @property
    def system(self) -> str:
        return self.recipe.target.system

    @cached_property
    def platforms(self) -> catalog.BuildPlatforms:
        worker = self.worker.platform if self.worker else None
        return catalog.BuildPlatforms.of(self.recipe.target, worker)

    @cached_property
    def builder(self) -> WorkerFacts | None:
        """The worker, unless it cannot build for the recipe's platform."""
        if self.worker and self.worker.platform in self.recipe.target.built_on:
            return self.worker
        return None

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
    def installed_rocm(self) -> InstalledRocm | None:
        """The first on the worker that the recipe allows."""
        if not (self.builder and self.recipe.features.get("rocm")):
            return None
        wanted = self.recipe.rocm
        path, version = (wanted.path, wanted.version) if wanted else (None, None)
        for folder, found in (self.builder.rocm_folders or {}).items():
            is_alike = not version or versions.series(version) == versions.series(found)
            if is_alike and path in (None, folder):
                return InstalledRocm(folder, found)
        return None

    @property
    def rocm_version(self) -> str | None:
        if self.installed_rocm:
            return self.installed_rocm.version
        return self.recipe.rocm.version if self.recipe.rocm else None


def arising(situation: Situation) -> list[KnownFailure]:
    return [failure for failure in catalog.known_failures().values() if arises(failure, situation)]


def arises(failure: KnownFailure, situation: Situation) -> bool:
    if not any(holds(when, situation) for when in failure.when):
        return False
    # The fault lies in an archive, so it is gone where the user has replaced that.
    faulty = {archive.name for archive in failure.cure.overrides} if failure.cure else set()
    return not (faulty and faulty <= {one.name for one in situation.recipe.overrides})


def problem(failure: KnownFailure, situation: Situation) -> str:
    """The failure in words that name this recipe's versions."""
    recipe, cuda = situation.recipe, situation.recipe.cuda
    values = {
        "release": f"TensorFlow {versions.series(recipe.tensorflow)}",
        "compiler": situation.compiler.label,
        "python": recipe.python,
        "bazel": recipe.bazel or "",
        "cuda": cuda.version if cuda else "",
        "cudnn": cuda.cudnn if cuda else "",
    }
    return failure.problem_with(values)


def with_cures(situation: Situation) -> Recipe:
    """The recipe, with a switch for each cure that it needs, and for no other.

    The switches are part of its digest, so a cured wheel never counts as equal to an uncured one.
    """
    recipe = situation.recipe
    needed = sorted(failure.name for failure in arising(situation) if failure.cure)
    switches = {name: recipe.cures.get(name, True) for name in needed}
    return recipe.model_copy(update={"cures": switches})


def up_to_date(recipe: Recipe) -> Recipe:
    """With every cure that some worker may need. A stored recipe lacks those found since."""
    return with_cures(Situation(recipe, on_any_worker=True))


def for_plan(recipe: Recipe, worker: WorkerFacts | None) -> Recipe:
    """With the cures that this worker needs.

    A script may run anywhere, so it also gets the edits that only some machines need. They do no
    harm on the others, whereas a flag may be unknown there.
    """
    needed = with_cures(Situation(recipe, worker))
    if worker:
        return needed
    switches = {
        name: is_on
        for name, is_on in up_to_date(recipe).cures.items()
        if name in needed.cures or catalog.cures()[name].only_edits
    }
    return recipe.model_copy(update={"cures": switches})


def applied(recipe: Recipe) -> list[Cure]:
    """Those that are switched on or named in `fixes`, in the order of the data files."""
    return [
        cure
        for name, cure in catalog.cures().items()
        if recipe.cures.get(name) or name in recipe.fixes
    ]


def overrides(recipe: Recipe) -> tuple[Override, ...]:
    """The cures' replacements and the user's own, which win."""
    ours = (
        Override(**archive.model_dump()) for cure in applied(recipe) for archive in cure.overrides
    )
    return tuple({override.name: override for override in (*ours, *recipe.overrides)}.values())


def holds(when: Condition, situation: Situation) -> bool:
    recipe = situation.recipe
    return (
        versions.within(recipe.tensorflow, when.releases)
        and when.package in ("any", recipe.product.family, *recipe.product.packages)
        and catalog.covers(when.platforms, recipe.platform)
        and when.route in (None, recipe.route)
        and versions.within(recipe.python, when.python)
        and _is_within(recipe.bazel, when.bazel)
        and _is_within(recipe.cxx_standard, when.cxx_standard)
        and (not when.feature or recipe.features.get(when.feature, False))
        and (not when.without or _is_off(recipe, when.without))
        and _cuda_fits(when, recipe.cuda)
        and (when.rocm is None or _is_within(situation.rocm_version, when.rocm))
        and _cpu_fits(when, situation)
        and _compiler_fits(when, situation)
        and when.installed_compiler in (None, _installs_compiler(situation))
        and (not when.new_glibc or _may_have_new_glibc(situation))
    )


def _cpu_fits(when: Condition, situation: Situation) -> bool:
    if situation.on_any_worker and situation.recipe.cpu == "native":
        return True
    if when.cpu_flag and not (situation.cpu and when.cpu_flag in situation.cpu.flags):
        return False
    level = situation.cpu.level if situation.cpu else None
    return _is_within(str(level) if level else None, when.cpu_level)


def _compiler_fits(when: Condition, situation: Situation) -> bool:
    if not when.compilers:
        return True
    if situation.on_any_worker and situation.recipe.compiler == "system":
        return situation.system == "linux" and bool(when.compilers.keys() - {"msvc"})
    return any(situation.compiler.is_in(*wanted) for wanted in when.compilers.items())


def _cuda_fits(when: Condition, cuda: Cuda | None) -> bool:
    if cuda is None:
        return not (when.cuda or when.cudnn or when.capability or when.cuda_compiler)
    # A bare 8 means the newest cuDNN 8, so it lies in "8.9-8".
    cudnn = cuda.cudnn if "." in cuda.cudnn else f"{cuda.cudnn}.99"
    return (
        _is_within(cuda.version, when.cuda)
        and _is_within(cudnn, when.cudnn)
        and any(_is_within(one, when.capability) for one in cuda.capabilities)
        and when.cuda_compiler in (None, cuda.compiler)
    )


def _installs_compiler(situation: Situation) -> bool:
    return catalog.conda_has_compiler(situation.recipe.compiler, situation.platforms.execution.name)


def _may_have_new_glibc(situation: Situation) -> bool:
    """A compiler that we install has the oldest system's headers; any other has the machine's."""
    if _installs_compiler(situation):
        return versions.at_least(situation.recipe.oldest_system.glibc, "2.30")
    return True


def _is_off(recipe: Recipe, name: str) -> bool:
    return recipe.cuda is None if name == "cuda" else recipe.features.get(name) is False


def _is_within(version: str | None, span: str | None) -> bool:
    return span is None or (version is not None and versions.within(version, span))

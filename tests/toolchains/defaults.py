"""What stands in for the parts of a default recipe that the package registries cannot supply."""

from dataclasses import dataclass
from functools import cached_property

from builds import catalog
from builds.catalog.compilers import Compiler
from builds.core import versions
from builds.core.errors import BuildFailure
from builds.plans.planner import plan
from builds.plans.steps import Install
from builds.recipes import lookup
from builds.recipes.resolve import resolve
from builds.worker.run_context import RunContext
from builds.worker.tools import toolchains
from tests.fixtures.trees import era_folders
from tests.toolchains.bare import BARE

PLATFORM = "linux-x86_64"
# The tiny tree uses no other Python package.
PACKAGING = ("setuptools", "wheel")
# The last release whose CUDA we install, with that plan's packages.
LAST_WITH_INSTALLED_CUDA = "2.17"


@dataclass(frozen=True)
class Default:
    """The recipe that names only a series, and perhaps CUDA."""

    series: str
    cuda: bool = False

    def __str__(self):
        return f"{self.series}-{'cuda' if self.cuda else 'cpu'}"

    @cached_property
    def release(self):
        return catalog.release(self.series)

    @cached_property
    def recipe(self):
        return resolve({"tensorflow": self.series, "cuda": self.cuda})

    @property
    def is_in_registries(self):
        return not self.cuda or catalog.conda_has("cuda", self.recipe.cuda.version, PLATFORM)

    @property
    def downloads_cuda(self):
        return self.cuda and self.release.cuda_scheme == "hermetic"

    @property
    def own_programs(self):
        """Those that no package can supply, so that the worker must have them."""
        return tuple(one.name for one in lookup.programs(self.recipe) if not one.conda)

    @cached_property
    def bazel(self):
        """The release's own, or else the next newer one, within its range if there is any."""
        known = catalog.bazels_in_registries(PLATFORM)
        allowed = [one for one in known if self.takes_bazel(one)] or known
        newer = (one for one in allowed if versions.at_least(one, self.recipe.bazel))
        return next(newer, allowed[-1])

    def takes_bazel(self, version):
        return versions.within(version, f"{self.release.bazel_min}-{self.release.bazel_max}")

    @cached_property
    def plan(self):
        return plan(
            resolve({"tensorflow": self.series, "cuda": self.cuda, "bazel": self.bazel}), BARE
        )

    @property
    def installs(self):
        return [step for step in self.plan.steps if isinstance(step, Install)]

    @cached_property
    def toolchain(self):
        """Equal for two defaults whose builds of the tiny tree could show nothing different."""
        recipe = self.plan.recipe
        return (
            tuple((step.conda, step.npm) for step in self.installs),
            tuple(pin for pin in lookup.build_pins(recipe) if pin.startswith(PACKAGING)),
            tuple(recipe.cures),
            recipe.cuda and recipe.cuda.model_dump_json(),
            tuple(era_folders(self.series)),
            self.release.configure_output,
        )

    def install_downloaded_cuda(self):
        """conda-forge's toolkit of the version that Bazel would download, or the nearest older one.

        Returns its version and its folder.
        """
        wanted = versions.series(self.recipe.cuda.version)
        for version in reversed(
            [one for one in catalog.toolkits() if versions.at_most(one, wanted)]
        ):
            cuda = {"version": version, "cudnn": str(versions.major(self.recipe.cuda.cudnn))}
            steps = plan(resolve({"tensorflow": LAST_WITH_INSTALLED_CUDA, "cuda": cuda})).steps
            for step in (one for one in steps if isinstance(one, Install) and one.name == "cuda"):
                try:
                    return version, toolchains.install(step, RunContext()).folder / "toolkit"
                except BuildFailure as failure:
                    if failure.code != "tool-unavailable":
                        raise
        raise LookupError(f"conda-forge has no CUDA that could stand in for {wanted}.")

    def cells(self, built_with_cuda=None):
        recipe, cuda = self.recipe, self.recipe.cuda
        return {
            "Release": recipe.tensorflow,
            "CUDA": cuda.version if cuda else "-",
            "Python": recipe.python,
            "Compiler": Compiler.named(recipe.compiler).label,
            "Bazel": recipe.bazel,
            "Worker's own": ", ".join(self.own_programs),
            "Stood in": ", ".join(self._stand_ins(built_with_cuda))
            if self.is_in_registries
            else "",
        }

    def _stand_ins(self, cuda):
        if self.bazel != self.recipe.bazel:
            yield f"Bazel {self.bazel}{'' if self.takes_bazel(self.bazel) else ' (out of range)'}"
        if self.release.hermetic_python:
            yield "conda's Python"
        if self.recipe.compiler == self.release.hermetic_compiler:
            yield "conda's Clang"
        if cuda:
            yield f"conda's CUDA {cuda}"


def every_default():
    return [
        Default(release.series, cuda) for cuda in (False, True) for release in catalog.releases()
    ]

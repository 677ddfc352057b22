"""The keys of a record in `data/*.toml`. docs/checks.md says how to add one."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from builds.catalog.loading import Entry, Span
from builds.core import versions
from builds.recipes.failures.conditions import Condition, Situation
from builds.recipes.recipe import Override, Recipe

Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")]
Sentence = Annotated[str, StringConstraints(min_length=1)]

# What a problem's text may name, and what stands there when no recipe is at hand.
PLACEHOLDERS = {
    "release": "this release",
    "compiler": "this compiler",
    "python": "of this version",
    "bazel": "of this version",
    "cuda": "of this version",
    "cudnn": "of this version",
}


class CureEdit(Entry):
    """An anchored edit, as `builds.plans.steps.Edit` describes it."""

    file: str
    anchor: str = ""
    pattern: str
    replacement: str
    everywhere: bool = False
    optional: bool = False  # for a release whose file may not have the fault
    releases: Span = "any"


class Cure(Entry):
    """What the plan does about a failure. Flags and variables may name a step's ROOTS."""

    name: Name  # the failure's
    title: Sentence  # an imperative, without a full stop
    reason: str  # the failure's problem
    releases: Span  # those that it was written for; by default, those of the failure
    edits: tuple[CureEdit, ...] = ()
    bazel_flags: tuple[str, ...] = ()
    environment: dict[str, str] = {}  # of configure, Bazel and packaging
    packages: dict[
        str, tuple[str, ...]
    ] = {}  # conda's, added to an Install step or replacing its own
    overrides: tuple[Override, ...] = ()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.only_edits and not self.edits:
            raise ValueError("the cure does nothing")
        if not all(override.url and override.sha256 for override in self.overrides):
            raise ValueError("a replacement archive needs an address and a checksum")
        return self

    @property
    def only_edits(self) -> bool:
        return not any((self.bazel_flags, self.environment, self.packages, self.overrides))

    def suits(self, recipe: Recipe) -> bool:
        return versions.within(recipe.tensorflow, self.releases)

    def edits_for(self, recipe: Recipe) -> list[CureEdit]:
        """Named in `fixes` outside its releases, it is tried whole, and so never idles."""
        fitting = [edit for edit in self.edits if versions.within(recipe.tensorflow, edit.releases)]
        return fitting if fitting or self.suits(recipe) else list(self.edits)


class Alternative(Entry):
    label: str
    changes: dict[str, Any]  # dotted keys of a recipe


class KnownFailure(Entry):
    name: Name
    code: Name  # of its finding; by default, the name
    level: Literal["refuse", "warn"] = "refuse"  # without its cure. Refuse only on evidence
    field: str  # the recipe's key at fault, from which the nearest recipes are found
    problem: Sentence  # may hold PLACEHOLDERS, as in {release}
    source: Sentence  # the report or the upstream file that shows it
    when: tuple[Condition, ...] = Field(min_length=1)  # any of them
    log: tuple[str, ...] = ()  # patterns, as those of a diagnosis rule
    sample: str = ""  # a line of our own that one of them matches
    kind: str = "known-failure"  # of its diagnosis
    cure: Cure | None = None
    alternatives: tuple[Alternative, ...] = ()  # beyond another release or tool

    @classmethod
    def named(cls, name: str, record: dict[str, Any]) -> Self:
        failure = cls(**{"name": name, "code": name} | record | {"cure": None})
        if "cure" not in record:
            return failure
        known = {"name": name, "reason": failure.general_problem, "releases": failure.releases}
        return failure.model_copy(update={"cure": Cure(**known | record["cure"])})

    @property
    def releases(self) -> str:
        spans = dict.fromkeys(condition.releases for condition in self.when)
        return "any" if "any" in spans else ", ".join(spans)

    @property
    def general_problem(self) -> str:
        sentences = self.problem.split(". ")
        return ". ".join(_filled(sentence, PLACEHOLDERS) for sentence in sentences)

    def problem_in(self, situation: Situation) -> str:
        recipe, cuda = situation.recipe, situation.recipe.cuda
        values = {
            "release": f"TensorFlow {versions.series(recipe.tensorflow)}",
            "compiler": situation.compiler.label,
            "python": recipe.python,
            "bazel": recipe.bazel or "",
            "cuda": cuda.version if cuda else "",
            "cudnn": cuda.cudnn if cuda else "",
        }
        return ". ".join(_filled(sentence, values) for sentence in self.problem.split(". "))

    def arises_in(self, situation: Situation) -> bool:
        if not any(condition.holds_in(situation) for condition in self.when):
            return False
        # The fault lies in an archive, so it is gone where the user has replaced that.
        faulty = {override.name for override in self.cure.overrides} if self.cure else set()
        return not (faulty and faulty <= {one.name for one in situation.recipe.overrides})


def _filled(sentence: str, values: dict[str, str]) -> str:
    text = sentence.format(**values)
    return text[0].upper() + text[1:] if sentence.startswith("{") else text

"""Tries fixes on the recipe, and offers only those that remove their finding and do no harm."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from builds.catalog.compilers import Compiler
from builds.recipes import changes
from builds.recipes.checks import candidates
from builds.recipes.checks.findings import Finding, Fix, listed
from builds.recipes.checks.rules import findings_for
from builds.recipes.checks.subject import Subject
from builds.recipes.recipe import Recipe
from builds.recipes.resolve import InvalidRecipe

MAX_FIXES = 3


def with_fixes(subject: Subject, findings: list[Finding]) -> list[Finding]:
    trial = _Trial(subject, _uncured(findings))
    return [
        one if one.cured else one.model_copy(update={"fixes": trial.fixes_for(one)})
        for one in findings
    ]


def _uncured(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if not finding.cured]


class _Trial:
    def __init__(self, subject: Subject, findings: list[Finding]) -> None:
        self.subject = subject
        self.before = {(finding.code, finding.level) for finding in findings}
        self.said = {finding.message for finding in findings}

    @cached_property
    def data(self) -> dict[str, Any]:
        return changes.editable_data(self.subject.recipe)

    def fixes_for(self, finding: Finding) -> tuple[Fix, ...]:
        for groups in (candidates.usual, candidates.last_resorts):
            best = (self._best(group, finding) for group in groups(self.subject, finding))
            if found := {fix.label: fix for fix in islice(filter(None, best), MAX_FIXES)}:
                return tuple(found.values())
        return ()

    def _best(self, group: Iterable[Fix], finding: Finding) -> Fix | None:
        """The first that raises nothing new, or else the first that raises only milder warnings."""
        tolerable = None
        for fix in group:
            try:
                recipe = changes.apply_to_data(self.data, fix.changes)
            except InvalidRecipe:
                continue
            jobs = fix.jobs or self.subject.jobs
            after = _uncured(findings_for(replace(self.subject, recipe=recipe, jobs=jobs)))
            if any(one.code == finding.code for one in after):
                continue
            new = [one for one in after if (one.code, one.level) not in self.before]
            if not new and all(one.level == "refuse" or one.message in self.said for one in after):
                return _with_side_effects(fix, self.subject.recipe, recipe)
            if not tolerable and all(_is_milder(one, finding) for one in new):
                tolerable = _with_side_effects(fix, self.subject.recipe, recipe)
        return tolerable


def _is_milder(new: Finding, old: Finding) -> bool:
    if new.level == "refuse":
        return False
    return old.level == "refuse" or new.field != old.field or new.is_only_untested


def _with_side_effects(fix: Fix, before: Recipe, after: Recipe) -> Fix:
    """A click should change nothing that its label does not name."""
    others = [
        name for name in _tools(after) if name not in _tools(before) and name not in fix.label
    ]
    return (
        fix.model_copy(update={"label": f"{fix.label}, with {listed(others)}"}) if others else fix
    )


def _tools(recipe: Recipe) -> list[str]:
    names = [f"Python {recipe.python}", Compiler.named(recipe.compiler).label]
    if recipe.cuda:
        names += [f"CUDA {recipe.cuda.version}", f"cuDNN {recipe.cuda.cudnn}"]
    return [f"TensorFlow {recipe.tensorflow}", *names]

"""Finds the fixes of a finding, and offers only those that were tried on the recipe."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

from builds.recipes import catalog, changes, defaults, versions
from builds.recipes.checks.findings import Finding, Fix, change
from builds.recipes.checks.rules import findings_for
from builds.recipes.checks.subject import Subject
from builds.recipes.compilers import Compiler
from builds.recipes.resolve import InvalidRecipe

MAX_FIXES = 3
FOLLOW_THE_RELEASE = ("python", "bazel", "compiler", "route", "fixes")
FOLLOW_THE_TOOLKIT = ("cuda.cudnn", "cuda.compiler")
# What a user is likely to hold on to, so that another release is the way out.
WORTH_ANOTHER_RELEASE = ("python", "package", "platform", "cuda")


def with_fixes(subject: Subject, findings: list[Finding]) -> list[Finding]:
    trial = _Trial(subject, findings)
    return [one.model_copy(update={"fixes": trial.fixes_for(one)}) for one in findings]


class _Trial:
    def __init__(self, subject: Subject, findings: list[Finding]) -> None:
        self.subject = subject
        self.before = {(finding.code, finding.level) for finding in findings}

    @cached_property
    def data(self) -> dict[str, Any]:
        return changes.editable_data(self.subject.recipe)

    def fixes_for(self, finding: Finding) -> tuple[Fix, ...]:
        own = [[fix] for fix in finding.fixes]
        usual = [_same_release(self.subject, finding), _other_releases(self.subject, finding)]
        # Giving up a GPU is the last resort.
        groups = chain(usual, own) if finding.field == "cuda.capabilities" else chain(own, usual)
        found = filter(None, (self._best(group, finding) for group in groups))
        return tuple({fix.label: fix for fix in islice(found, MAX_FIXES)}.values())

    def _best(self, candidates: Iterable[Fix], finding: Finding) -> Fix | None:
        """The first that raises nothing new, or else the first that raises only warnings."""
        tolerable = None
        for fix in candidates:
            if (after := self._findings_after(fix)) is None:
                continue
            new = [one for one in after if (one.code, one.level) not in self.before]
            if any(one.code == finding.code for one in after):
                continue
            if not new:
                return fix
            if all(one.level == "warn" for one in new):
                tolerable = tolerable or fix
        return tolerable

    def _findings_after(self, fix: Fix) -> list[Finding] | None:
        try:
            recipe = changes.apply_to_data(self.data, fix.changes)
        except InvalidRecipe:
            return None
        return findings_for(
            replace(self.subject, recipe=recipe, jobs=fix.jobs or self.subject.jobs)
        )


def _same_release(subject: Subject, finding: Finding) -> Iterator[Fix]:
    """Other values for the field at fault, the tested ones first."""
    recipe, release, field = subject.recipe, subject.release, finding.field
    if field == "python":
        tested = release.pythons(recipe.platform)
        is_older = not versions.at_least(recipe.python, tested[0])
        for python in tested if is_older else reversed(tested):
            yield change(f"Use Python {python}", field, python)
    elif field == "bazel":
        usual = defaults.bazel(release, recipe.platform, recipe.source)
        for bazel in (usual, *catalog.bazels_in_registries(recipe.platform)):
            if versions.within(bazel, f"{usual}-{release.bazel_max}"):
                yield change(f"Use Bazel {bazel}", field, bazel)
    elif field == "compiler":
        for name in _compilers(subject):
            label = f"Use {Compiler.named(name).label}"
            yield Fix(label=label, changes={field: name, "cuda.compiler": None})
    elif field == "cpu":
        cpu = defaults.cpu(release, recipe.platform)
        yield change(f"Build for {cpu}", field, cpu)
    elif field in ("cxx_standard", "cxx11_abi"):
        yield change(f"Leave {field} to the release", field, None)
    elif field == "cuda.cudnn" and recipe.cuda:
        given = {"version": recipe.cuda.version, "capabilities": recipe.cuda.capabilities}
        cudnn = defaults.cuda_libraries(release, recipe.platform, given)["cudnn"]
        yield change(f"Use cuDNN {cudnn}", field, cudnn)
        yield from _toolkits(subject, finding)
    elif field in ("cuda.version", "cuda.capabilities"):
        yield from _toolkits(subject, finding)


def _compilers(subject: Subject) -> list[str]:
    release, platform, cuda = subject.release, subject.recipe.platform, subject.recipe.cuda
    if subject.system != "linux":
        return [release.tested(platform).compiler]
    libraries = cuda.model_dump(exclude={"compiler"}) if cuda else None
    own = subject.compiler.family
    families = [own if own in ("gcc", "clang") else None, None, "gcc", "clang"]
    usual = [defaults.compiler(release, platform, family, libraries) for family in families]
    return list(dict.fromkeys([*usual, *(f"gcc-{major}" for major in range(7, 15))]))


def _toolkits(subject: Subject, finding: Finding) -> Iterator[Fix]:
    tested, _ = subject.release.tested_cuda(subject.recipe.platform)
    nearby = [
        one for one in catalog.toolkits() if abs(versions.major(one) - versions.major(tested)) < 2
    ]
    nearby.sort(key=lambda one: versions.major(one) != versions.major(tested))
    for version in dict.fromkeys((tested, *nearby)):
        fix = (
            dict.fromkeys(FOLLOW_THE_TOOLKIT) | _gpus(subject, finding) | {"cuda.version": version}
        )
        yield Fix(label=f"Use CUDA {version}", changes=fix)


def _gpus(subject: Subject, finding: Finding) -> dict[str, Any]:
    """Another toolkit or release must still serve the GPUs that the finding is about."""
    if finding.field != "cuda.capabilities" or not subject.recipe.cuda:
        return {}
    of_target = (
        subject.target.capabilities if subject.target and finding.code == "target-gpu" else ()
    )
    return {finding.field: list(of_target or subject.recipe.cuda.capabilities)}


def _other_releases(subject: Subject, finding: Finding) -> Iterator[Fix]:
    """Nearest first. The field at fault keeps its value, and the tools follow the release."""
    recipe, field = subject.recipe, finding.field
    if field.partition(".")[0] not in WORTH_ANOTHER_RELEASE or recipe.source != "upstream":
        return
    reset = dict.fromkeys((*FOLLOW_THE_RELEASE, "cuda.version", *FOLLOW_THE_TOOLKIT))
    if field == "python":
        reset[field] = recipe.python
    elif recipe.cuda and field in ("cuda.version", "cuda.cudnn"):
        is_about_a_machine = finding.code.endswith(("-unobtainable", "-driver", "-driver-too-old"))
        reset[field] = None if is_about_a_machine else getattr(recipe.cuda, field.partition(".")[2])
    known = catalog.releases()
    here = sum(not versions.at_least(one.series, subject.release.series) for one in known)
    for _, release in sorted(enumerate(known), key=lambda pair: abs(pair[0] - here - 0.1)):
        fix = reset | _gpus(subject, finding) | {"tensorflow": release.last}
        if recipe.python in release.pythons(recipe.platform):
            fix["python"] = recipe.python
        if release.series != subject.release.series:
            yield Fix(label=f"Use TensorFlow {release.last}", changes=fix)

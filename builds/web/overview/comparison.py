"""Two builds side by side: recipe, toolchain, time and wheel."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import filesizeformat
from django.views.decorators.http import require_safe

from builds.accounts.access import role_required
from builds.models import Build, Role
from builds.models.artifacts import Artifact
from builds.recipes.wording import duration, recipe_facts

Facts = dict[str, str]


@dataclass(frozen=True)
class ComparisonRow:
    label: str
    a: str  # empty where the fact does not apply to that build
    b: str
    differs: bool


@dataclass(frozen=True)
class ComparisonSection:
    title: str
    rows: list[ComparisonRow]

    @property
    def differing(self) -> list[ComparisonRow]:
        return [row for row in self.rows if row.differs]

    @property
    def equal(self) -> list[ComparisonRow]:
        return [row for row in self.rows if not row.differs]


def compare(a: Build, b: Build) -> list[ComparisonSection]:
    readers: dict[str, Callable[[Build], Facts]] = {
        "Recipe": _recipe,
        "Toolchain": _toolchain,
        "Time": _time,
        "Wheel": _wheel,
    }
    return [ComparisonSection(title, _rows(read(a), read(b))) for title, read in readers.items()]


def _rows(a: Facts, b: Facts) -> list[ComparisonRow]:
    pairs = ((label, a.get(label, ""), b.get(label, "")) for label in a | b)
    return [
        ComparisonRow(label, left, right, left != right)
        for label, left, right in pairs
        if left or right
    ]


def _recipe(build: Build) -> Facts:
    return {
        **dict(recipe_facts(build.recipe)),
        "Resolved source": build.source,
        "Refusal overruled": "yes" if build.overruled else "",
    }


def _toolchain(build: Build) -> Facts:
    if not (attempt := build.compile_attempt):
        return {}
    locked = {
        f"{package.name} ({step})": f"{package.version} {package.build}".strip()
        for step, packages in attempt.locks.items()
        for package in packages
    }
    return {"Worker": attempt.worker.name, **locked}


def _time(build: Build) -> Facts:
    if not (attempt := build.compile_attempt):
        return {}
    counts = {
        "Jobs": build.jobs,
        "Cache hits": attempt.cache_hits,
        "Actions run": attempt.cache_executed,
        "Attempts": build.attempt_count,
    }
    return {
        "Total": duration(build.duration),
        **{run.stage.capitalize(): duration(run.duration) for run in attempt.stages},
        **{label: f"{count:,}" for label, count in counts.items() if count is not None},
    }


def _wheel(build: Build) -> Facts:
    files = list(Artifact.objects.filter(build=build))
    if not files:
        return {}
    newest = files[0]
    facts = {
        "File": ", ".join(file.filename for file in files),
        "Size": filesizeformat(sum(file.size for file in files)),
        "SHA-256": ", ".join(file.sha256 for file in files),
        "Verification": newest.status_label,
    }
    if newest.verification:
        needs = newest.verification.needs
        facts |= {
            "Needs glibc": needs.glibc,
            "Needs GLIBCXX": needs.glibcxx,
            "Needs CPU": " ".join((needs.cpu, *needs.cpu_extensions)),
            "GPU machine code": ", ".join(needs.gpu_machine_code),
            "GPU PTX": ", ".join(needs.gpu_ptx),
        }
    return facts


@require_safe
@role_required(Role.VIEWER)
def show(request: HttpRequest) -> HttpResponse:
    """Takes ?a=1&b=2, or the two boxes that were ticked in the history, older build first."""
    ticked = request.GET.getlist("build")[::-1]
    numbers = ticked or [request.GET.get("a", ""), request.GET.get("b", "")]
    if len(numbers) != 2 or not all(re.fullmatch("[0-9]{1,18}", number) for number in numbers):
        messages.info(request, "Tick two builds to compare them.")
        return redirect("overview:history")
    a, b = (get_object_or_404(Build, pk=number) for number in numbers)
    context = {"builds": (a, b), "sections": compare(a, b)}
    return render(request, "overview/compare.html", context)

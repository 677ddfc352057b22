"""The pages of questions."""

from collections.abc import Callable
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from builds.accounts.access import role_required
from builds.core.errors import BadInput
from builds.models import Draft, Role
from builds.queueing import uploads
from builds.recipes.parsing.own_code import MAX_PATCH_BYTES
from builds.web.wizard import ask_hardware, ask_release, ask_tools, attachments, drafts
from builds.web.wizard.assessment import Assessment, apply_fix, assess
from builds.web.wizard.questions import Asker, Section


class Step(NamedTuple):
    title: str
    sections: Callable[[Asker], list[Section]]


STEPS = {
    "release": Step("Release", ask_release.sections),
    "cpu": Step("CPU", ask_hardware.cpu_sections),
    "gpu": Step("GPU", ask_hardware.gpu_sections),
    "tools": Step("Tools", ask_tools.sections),
}
PAGES = (*STEPS, "review")


class Remark(NamedTuple):
    """A problem or an unused answer, with the way to its question."""

    label: str
    message: str
    url: str


def address(draft: Draft, page: str) -> str:
    if page == "review":
        return reverse("wizard:review", args=[draft.pk])
    return reverse("wizard:step", args=[draft.pk, page])


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@role_required(Role.BUILDER)
def show(request: HttpRequest, key: UUID, step: str) -> HttpResponse:
    draft = drafts.own(request, key)
    if step not in STEPS:
        raise Http404
    if request.method == "POST":
        edited = drafts.edited_in(request.POST)
        draft = drafts.change(draft, lambda answers: answers | edited)
        if "HX-Request" not in request.headers:
            return redirect(_act(request, draft, step))
    context = page_context(assess(draft), step)
    context |= {"patch_limit": MAX_PATCH_BYTES >> 20, "upload_limit": uploads.size_limit() >> 20}
    return render(request, "wizard/step.html", context)


def _act(request: HttpRequest, draft: Draft, step: str) -> str:
    """Does what the pressed button asks, and returns where to go."""
    stay = address(draft, step)
    try:
        for place in request.FILES:
            for file in request.FILES.getlist(place):
                attachments.attach(draft, place.removeprefix("file:"), file)
        if "remove" in request.POST:
            attachments.detach(draft, request.POST["remove"])
        if "fix" in request.POST:
            messages.success(request, f"Done: {apply_fix(draft, request.POST['fix'])}")
    except BadInput as error:
        messages.error(request, str(error))
        return stay
    go = request.POST.get("go", "")
    return address(draft, go) if go in PAGES else stay


def page_context(assessment: Assessment, page: str) -> dict[str, Any]:
    """What the step bar and the checks beside the page need, and the page's own questions."""
    asker = Asker(assessment)
    sections = {name: step.sections(asker) for name, step in STEPS.items()}
    questions = {
        question.key: (name, question)
        for name in STEPS
        for section in sections[name]
        for question in section.all_questions
    }

    def step_of(key: str) -> str:
        return questions[key][0] if key in questions else "tools"

    def remarks(reasons: dict[str, str]) -> list[Remark]:
        found = []
        for key, reason in reasons.items():
            url, label = address(assessment.draft, step_of(key)), key.replace("_", " ").capitalize()
            if key in questions:
                url, label = f"{url}#{questions[key][1].id}", questions[key][1].label
            found.append(Remark(label, reason, url))
        return found

    here = {key for key, (name, _) in questions.items() if name == page}
    findings = assessment.report.concerns
    tones = {step_of(one.field): one.level for one in reversed(findings) if one.field in questions}
    tones |= {step_of(key): "refuse" for key in assessment.problems}
    titles = [*(step.title for step in STEPS.values()), "Review"]
    index = PAGES.index(page)
    return {
        "now": assessment,
        "draft": assessment.draft,
        "recipe": assessment.recipe,
        "page": page,
        "title": titles[index],
        "bar": [(name, title, tones.get(name)) for name, title in zip(PAGES, titles, strict=True)],
        "back": PAGES[index - 1] if index else None,
        "next": PAGES[index + 1] if page in STEPS else None,
        "sections": sections.get(page),
        "problems": remarks(assessment.problems),
        "unused": remarks(assessment.unused),
        "findings": [one for one in findings if one.field not in here],
        "findings_here": sum(one.field in here for one in findings),
    }

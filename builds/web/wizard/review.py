"""The last page: the exact commands, and the ways to queue, export or save the recipe."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from builds import catalog, queueing
from builds.accounts.access import role_required, signed_in
from builds.core.errors import BadInput
from builds.models import Draft, Role
from builds.plans import export
from builds.plans.steps import STAGES
from builds.queueing import team_presets
from builds.web.shortcuts import errors_as_messages, exported
from builds.web.wizard import drafts, steps
from builds.web.wizard.drafts import Assessment, apply_fix, assess, licence_in


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@role_required(Role.BUILDER)
def show(request: HttpRequest, key: UUID) -> HttpResponse:
    assessment = assess(drafts.get_own(request, key))
    if request.method == "POST":
        with errors_as_messages(request):
            return _act(request, assessment)
    status = 400 if request.method == "POST" else 200
    context = steps.page_context(assessment, "review") | _context(request, assessment)
    return render(request, "wizard/review.html", context, status=status)


def _act(request: HttpRequest, assessment: Assessment) -> HttpResponse:
    form, here = request.POST, steps.address(assessment.draft, "review")
    if "fix" in form:
        messages.success(request, f"Done: {apply_fix(assessment.draft, form['fix'])}")
        return redirect(here)
    require_as_shown(request, assessment)
    if "title" in form:
        preset = team_presets.save(
            signed_in(request),
            form["title"],
            assessment.recipe,
            summary=form.get("summary", ""),
            jobs=assessment.jobs,
            replace="replace" in form,
        )
        messages.success(request, f"Saved. The team finds “{preset}” under New build.")
        return redirect(here)
    return _queue(request, assessment)


def require_as_shown(request: HttpRequest, assessment: Assessment) -> None:
    require_valid(assessment)
    if request.POST.get("digest") != assessment.recipe.digest:
        raise BadInput(
            "draft-changed", "The answers were changed in another tab.", "Look them over again."
        )


def require_valid(assessment: Assessment) -> None:
    for key, problem in assessment.problems.items():
        raise BadInput("invalid-recipe", f"An answer has to be corrected first. {key}: {problem}")


def require_licence(request: HttpRequest) -> None:
    if "licence" not in request.POST:
        raise BadInput(
            "licence-not-accepted",
            "This installs CUDA and cuDNN, which come under NVIDIA's licence.",
            "Accept it, or name a toolkit that is installed on the worker.",
        )


def _queue(request: HttpRequest, assessment: Assessment) -> HttpResponse:
    form = request.POST
    if licence_in(assessment.plan()):
        require_licence(request)
    build, is_new = queueing.submit_or_reuse(
        assessment.recipe,
        signed_in(request),
        rebuild="rebuild" in form,
        jobs=assessment.jobs,
        # The tick covers the refusals that were on the page, and no later one.
        overruled=form.get("overrule") == assessment.refusal_codes,
        licence_accepted="licence" in form,
        target=assessment.draft.target,
    )
    Draft.objects.filter(pk=assessment.draft.pk).update(is_unfinished=False)
    if not is_new:
        messages.info(request, f"{build} is the same build, so no other was queued.")
    return redirect(build)


def _context(request: HttpRequest, assessment: Assessment) -> dict[str, Any]:
    recipe = assessment.recipe
    expected = {finding.cure for finding in assessment.report.cured}
    named = [catalog.cures()[name] for name in recipe.fixes if name not in expected]
    context: dict[str, Any] = {"named_cures": named}
    if assessment.problems:
        return context
    try:
        plan = assessment.plan()
    except BadInput as error:
        return context | {"no_plan": str(error)}
    described = {
        stage: [(step.title, export.describe(step)) for step in plan.steps_in(stage)]
        for stage in STAGES
    }

    return context | {
        "plan": plan,
        "stages": {stage: listed for stage, listed in described.items() if listed},
        "licence": licence_in(plan),
        "accepted_before": signed_in(request).builds.filter(licence_accepted=True).exists(),
        "equal": queueing.equal_build(recipe),
        "exports": [(form, export.LABELS[form]) for form in export.formats_for(recipe.platform)],
    }


@never_cache
@require_safe
@role_required(Role.BUILDER)
def download(request: HttpRequest, key: UUID, form: str) -> HttpResponse:
    assessment = assess(drafts.get_own(request, key))
    if form not in export.FORMATS:
        raise Http404
    with errors_as_messages(request):
        require_valid(assessment)
        return exported(assessment.recipe, assessment.jobs, form)
    return redirect(steps.address(assessment.draft, "review"))

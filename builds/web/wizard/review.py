"""The last page: the exact commands, and the ways to queue, export or keep the recipe."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from builds import catalog, queueing
from builds.accounts.access import role_required, signed_in
from builds.core.errors import BadInput
from builds.models import Draft, Role
from builds.plans import export, planner
from builds.plans.steps import STAGES, Plan
from builds.queueing import submission, team_presets
from builds.web.wizard import drafts, steps
from builds.web.wizard.assessment import Assessment, apply_fix, assess, licence_in


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@role_required(Role.BUILDER)
def show(request: HttpRequest, key: UUID) -> HttpResponse:
    now = assess(drafts.own(request, key))
    status = 200
    if request.method == "POST":
        try:
            return _act(request, now)
        except BadInput as error:
            messages.error(request, str(error))
            status = 400
    context = steps.page_context(now, "review") | _context(request, now)
    return render(request, "wizard/review.html", context, status=status)


def _act(request: HttpRequest, now: Assessment) -> HttpResponse:
    form, here = request.POST, steps.address(now.draft, "review")
    if "fix" in form:
        messages.success(request, f"Done: {apply_fix(now.draft, form['fix'])}")
        return redirect(here)
    require_as_shown(request, now)
    if "title" in form:
        preset = team_presets.save(
            signed_in(request),
            form["title"],
            now.recipe,
            summary=form.get("summary", ""),
            jobs=now.jobs,
            replace="replace" in form,
        )
        messages.success(request, f"Saved. The team finds “{preset}” under New build.")
        return redirect(here)
    return _queue(request, now)


def require_as_shown(request: HttpRequest, now: Assessment) -> None:
    require_readable(now)
    if request.POST.get("digest") != now.recipe.digest:
        raise BadInput(
            "draft-changed", "The answers were changed in another tab.", "Look them over again."
        )


def require_readable(now: Assessment) -> None:
    for key, problem in now.problems.items():
        raise BadInput("invalid-recipe", f"An answer has to be corrected first. {key}: {problem}")


def require_licence(request: HttpRequest) -> None:
    if "licence" not in request.POST:
        raise BadInput(
            "licence-not-accepted",
            "This installs CUDA and cuDNN, which come under NVIDIA's licence.",
            "Accept it, or name a toolkit that is installed on the worker.",
        )


def _queue(request: HttpRequest, now: Assessment) -> HttpResponse:
    form = request.POST
    if licence_in(_plan(now)):
        require_licence(request)
    build, is_new = submission.order(
        now.recipe,
        signed_in(request),
        rebuild="rebuild" in form,
        jobs=now.jobs,
        # The tick covers the refusals that were on the page, and no later one.
        overruled=form.get("overrule") == now.refusal_codes,
        licence_accepted="licence" in form,
        target=now.draft.target,
    )
    Draft.objects.filter(pk=now.draft.pk).update(is_unfinished=False)
    if not is_new:
        messages.info(request, f"{build} is the same build, so no other was queued.")
    return redirect(build)


def _plan(now: Assessment) -> Plan:
    return planner.plan(now.recipe, now.worker.facts if now.worker else None, jobs=now.jobs)


def _context(request: HttpRequest, now: Assessment) -> dict[str, Any]:
    recipe = now.recipe
    expected = {finding.cure for finding in now.report.cured}
    named = [catalog.cures()[name] for name in recipe.fixes if name not in expected]
    context: dict[str, Any] = {"named_cures": named}
    if now.problems:
        return context
    try:
        plan = _plan(now)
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
    now = assess(drafts.own(request, key))
    if form not in export.FORMATS:
        raise Http404
    try:
        require_readable(now)
        # Planned for no worker, because a script runs elsewhere.
        text = export.render(planner.plan(now.recipe, jobs=now.jobs), form)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect(steps.address(now.draft, "review"))
    return attachment(text, export.FILE_NAMES[form])


def attachment(text: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(text, content_type="text/plain; charset=utf-8", headers=headers)

"""One file's page, and what can be done from it."""

from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from builds.accounts.access import require_owner, role_required, signed_in
from builds.accounts.links import site_address
from builds.artifacts import links, provenance, standing, store
from builds.core.errors import BadInput
from builds.models import Artifact, Attempt, Role, Target, TrialReport
from builds.products.verification import Verification
from builds.products.wheels import fit
from builds.queueing import rebuilding
from builds.recipes import variants
from builds.recipes.wording import recipe_facts
from builds.web.wheels import kept, machine


@require_safe
@role_required(Role.VIEWER)
@never_cache  # it shows a token
def show(request: HttpRequest, pk: int) -> HttpResponse:
    file = get_object_or_404(Artifact.objects.select_related("target", "build"), pk=pk)
    user = signed_in(request)
    origin = site_address(request)
    context: dict[str, Any] = {
        "file": file,
        "may_change": user.is_admin or (user.can_build and user.pk == file.owner_id),
        "is_held": file.held_by_admin and not user.is_admin,
        "facts": recipe_facts(file.recipe, file.stated),
        "reports": file.reports.select_related("sent_by"),
        "kept": kept.of(file.build, user),
        "earlier": _earlier_records(file),
        "siblings": file.build.artifacts.exclude(pk=pk).order_by("pk") if file.build else (),
        "verify_line": f"tfwizard verify {file.filename} --server {origin}",
    }
    is_on_offer = file.published and not file.yanked
    if is_on_offer:
        context["curl_line"] = f"curl -fO {links.with_token(origin, user)}{file.download_url}"
    if file.target:
        context["needs"] = _needs(file, file.target, context["reports"])
        if is_on_offer:
            context["snippet"] = links.snippet(file, origin, user)
        if is_on_offer and (known := machine.remembered(request)):
            context["machine"] = machine.described(known)
            context["fit"] = fit.judge(file.demands, known)
    return render(request, "wheels/detail.html", context)


def _earlier_records(file: Artifact) -> list[tuple[Attempt, Verification]]:
    """What workers found before the present record, the newest first."""
    if file.build is None or file.build.attempt_count < 2:
        return []
    records, sha256 = [], file.sha256
    for attempt in file.build.attempts.defer("plan_data", "samples_data").reverse():
        product = next((each for each in attempt.products if each.sha256 == sha256), None)
        if product and product.verification:
            records.append((attempt, product.verification))
            sha256 = product.replaces
    return records[1:]


def _needs(wheel: Artifact, target: Target, reports: Iterable[TrialReport]) -> dict[str, str]:
    """An uploaded wheel's libraries are first read by a later trial."""
    records = [wheel.verification, *(report.verification for report in reports)]
    read = [record.needs for record in records if record]
    demands, cuda = target.demands, wheel.recipe.cuda
    glibc = next((needs.glibc for needs in read if needs.glibc), "")
    glibcxx = next((needs.glibcxx for needs in read if needs.glibcxx), "")
    facts = {
        "Platform": target.platform,
        "Python": target.python,
        "CPU": " with ".join(filter(None, (demands.cpu, ", ".join(demands.cpu_extensions))))
        or "unknown",
        "glibc": glibc and f"{glibc} or later",
        "libstdc++": glibcxx and f"GLIBCXX_{glibcxx} or later",
    }
    if cuda:
        by_pip = variants.nvidia_requirements(wheel.recipe)
        whence = "which the install line brings" if by_pip else "installed on the machine"
        facts |= {
            "GPU code": ", ".join(demands.gpu_machine_code),
            "GPU PTX": ", ".join(demands.gpu_ptx),
            "CUDA": f"{cuda.version} and cuDNN {cuda.cudnn}, {whence}",
            "Driver": f"{demands.oldest_driver} or later" if demands.oldest_driver else "",
        }
    return {label: value for label, value in facts.items() if value}


@require_safe
@role_required(Role.VIEWER)
def download_provenance(request: HttpRequest, pk: int) -> HttpResponse:
    file = get_object_or_404(Artifact, pk=pk)
    saved = content_disposition_header(True, f"{file.filename}.provenance.json")
    return JsonResponse(
        provenance.of(file), json_dumps_params={"indent": 2}, headers={"Content-Disposition": saved}
    )


@require_POST
@role_required(Role.BUILDER)
def rebuild(request: HttpRequest, pk: int) -> HttpResponse:
    file = get_object_or_404(Artifact, pk=pk)
    try:
        return redirect(rebuilding.exactly(file, signed_in(request)))
    except BadInput as error:
        messages.error(request, str(error))
        return redirect(file)


@require_POST
@role_required(Role.BUILDER)
def yank(request: HttpRequest, pk: int) -> HttpResponse:
    return _switch(request, pk, "yanked", standing.set_yanked)


@require_POST
@role_required(Role.BUILDER)
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    return _switch(request, pk, "withdrawn", standing.set_withdrawn)


def _switch(request: HttpRequest, pk: int, name: str, change: Callable[..., None]) -> HttpResponse:
    file, form = _own(request, pk), request.POST
    try:
        change(file, form.get(name) == "1", form.get("reason", ""), by=signed_in(request))
    except BadInput as error:
        messages.error(request, str(error))
    return redirect(file)


@require_POST
@role_required(Role.BUILDER)
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    file = _own(request, pk)
    try:
        standing.delete_upload(file, by=signed_in(request))
    except BadInput as error:
        messages.error(request, str(error))
        return redirect(file)
    messages.success(request, "The upload is deleted.")
    return redirect("wheels:list")


@require_POST
@role_required(Role.BUILDER)
def pin(request: HttpRequest, pk: int) -> HttpResponse:
    file = _own(request, pk)
    store.set_pinned(file, request.POST.get("pinned") == "1")
    return redirect(file)


def _own(request: HttpRequest, pk: int) -> Artifact:
    file = get_object_or_404(Artifact, pk=pk)
    require_owner(signed_in(request), file.owner_id)
    return file

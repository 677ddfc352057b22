"""Starting from the machine that will use the wheel."""

from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from builds.accounts.access import role_required, signed_in
from builds.core.errors import BadInput
from builds.models import Role, Worker
from builds.recipes import hardware, lookup, proposals
from builds.web.wizard import answers as answering
from builds.web.wizard import drafts, steps
from builds.web.wizard.start import pasted_in


@require_http_methods(["GET", "HEAD", "POST"])
@role_required(Role.BUILDER)
def describe(request: HttpRequest) -> HttpResponse:
    workers = Worker.objects.online()
    context = {"workers": workers, "names": hardware.names()}
    if request.method != "POST":
        return render(request, "wizard/machine.html", context)
    try:
        target, origin = _described(request, {str(worker.pk): worker for worker in workers})
    except BadInput as error:
        return render(request, "wizard/machine.html", context | {"error": error}, status=400)
    draft = drafts.begin(signed_in(request), answering.fresh(), origin, target=target)
    return redirect("wizard:advice", draft.pk)


def _described(request: HttpRequest, workers: dict[str, Worker]) -> tuple[hardware.Hardware, str]:
    form = request.POST
    if "worker" in form:
        if not (worker := workers.get(form["worker"])):
            raise BadInput("no-worker", "That worker is no longer online.")
        return hardware.of_worker(worker.facts), f"the worker {worker}"
    if "name" in form:
        machine = hardware.by_name(form["name"])
        return machine, f"the {machine.gpus[0].name}"
    return hardware.parse(pasted_in(request)), "a machine's pasted output"


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@role_required(Role.BUILDER)
def advice(request: HttpRequest, key: UUID) -> HttpResponse:
    draft = drafts.own(request, key)
    if draft.target is None:
        raise Http404
    advised = proposals.advise(draft.target)
    if request.method == "POST":
        offered = {proposal.recipe.digest: proposal for proposal in advised.proposals}
        if chosen := offered.get(request.POST.get("proposal", "")):
            # A draft of its own, so that coming back to choose again undoes no later edit.
            answers = answering.of_recipe(chosen.recipe)
            notes = [chosen.reason]
            draft = drafts.begin(draft.owner, answers, draft.origin, notes, draft.target)
            return redirect(steps.address(draft, "release"))
        messages.error(request, "That is no longer one of the proposals.")
    marked = [(one, lookup.evidence(one.recipe)) for one in advised.proposals]
    context = {"draft": draft, "advice": advised, "proposals": marked}
    return render(request, "wizard/advice.html", context)

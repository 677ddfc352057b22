"""Administration: people and invitations."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from builds.accounts import links, people
from builds.accounts.access import role_required, signed_in
from builds.models import Role, User
from builds.models.accounts import Invitation
from builds.web.accounts.forms import InvitationForm


def _page(request: HttpRequest, **changed: Any) -> HttpResponse:
    context = {
        "people": User.objects.order_by("-is_active", "username"),
        "roles": Role.choices,
        "invitations": links.open_invitations().select_related("invited_by").order_by("pk"),
        "form": InvitationForm(),
    }
    return render(request, "accounts/people.html", context | changed)


@require_safe
@role_required(Role.ADMIN)
def show(request: HttpRequest) -> HttpResponse:
    return _page(request)


@require_POST
@role_required(Role.ADMIN)
def change(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    role = request.POST.get("role", person.role)
    if role not in Role.values:
        raise BadRequest
    active = {"on": True, "off": False}.get(request.POST.get("switch", ""))
    people.change(person, signed_in(request), role=Role(role), active=active)
    standing = f"has the {role} role" if person.is_active else "is switched off, tokens included"
    messages.success(request, f"{person} {standing}.")
    return redirect("accounts:people")


@never_cache
@require_POST
@role_required(Role.ADMIN)
def make_link(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk, is_active=True)
    link = links.link_to_pass_on(person, links.site_address(request))
    return _page(request, link=link, link_for=person, link_life=links.SIGN_IN_LINK_LIFE)


@never_cache
@require_POST
@role_required(Role.ADMIN)
def invite(request: HttpRequest) -> HttpResponse:
    form = InvitationForm(request.POST)
    if not form.is_valid():
        return _page(request, form=form)
    role, email = form.cleaned_data["role"], form.cleaned_data["email"]
    link = links.invite(signed_in(request), role, email, links.site_address(request))
    guest = email or f"the new {role}"
    return _page(request, link=link, link_for=guest, link_life=links.INVITATION_LIFE)


@require_POST
@role_required(Role.ADMIN)
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(Invitation, pk=pk).delete()
    messages.success(request, "The invitation is withdrawn.")
    return redirect("accounts:people")

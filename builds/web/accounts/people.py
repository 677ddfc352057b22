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
from builds.models.accounts import Invitation, SignInLink
from builds.web.accounts.forms import InvitationForm


def _page(request: HttpRequest, **changed: Any) -> HttpResponse:
    context = {
        "people": User.objects.order_by("-is_active", "username"),
        "roles": Role.choices,
        "invitations": links.open_invitations().select_related("invited_by").order_by("pk"),
        "links": links.open_links().select_related("user", "made_by").order_by("pk"),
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
    admin = signed_in(request)
    if (switch := request.POST.get("switch")) in ("on", "off"):
        people.change(person, admin, role=None, active=switch == "on")
    elif (role := request.POST.get("role", "")) in Role.values:
        people.change(person, admin, role=Role(role), active=None)
    else:
        raise BadRequest
    if person.is_active:
        messages.success(request, f"{person} has the {person.role} role.")
    else:
        messages.success(
            request, f"{person} is switched off, and their sessions and tokens have ended."
        )
    return redirect("accounts:people")


@never_cache
@require_POST
@role_required(Role.ADMIN)
def make_link(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk, is_active=True)
    link = links.link_to_pass_on(person, links.site_address(request), signed_in(request))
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


@require_POST
@role_required(Role.ADMIN)
def withdraw_link(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(SignInLink, pk=pk).delete()
    messages.success(request, "The sign-in link is withdrawn.")
    return redirect("accounts:people")

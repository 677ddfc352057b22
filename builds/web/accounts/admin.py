"""The admin's pages: people and invitations, tokens, the site's settings, and disk use."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import capfirst, filesizeformat
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from builds import notifications
from builds.accounts import links, people, tokens
from builds.accounts.access import role_required, signed_in
from builds.core.disk import Policy, unpublished_policy
from builds.maintenance import retention
from builds.models import Notice, Role, Scope, SiteSettings, Token, User
from builds.models.accounts import Invitation, SignInLink
from builds.web.accounts.forms import InvitationForm, SiteForm, WorkerTokenForm, submitted
from builds.web.overview.dashboard import worker_rows
from builds.web.shortcuts import errors_as_messages

NOTICES_SHOWN = 15


def _people_page(request: HttpRequest, **changed: object) -> HttpResponse:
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
def people_page(request: HttpRequest) -> HttpResponse:
    return _people_page(request)


@require_POST
@role_required(Role.ADMIN)
def change_person(request: HttpRequest, pk: int) -> HttpResponse:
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
    link = links.shareable_link(person, links.site_address(request), signed_in(request))
    return _people_page(request, link=link, link_for=person, link_life=links.SIGN_IN_LINK_LIFE)


@never_cache
@require_POST
@role_required(Role.ADMIN)
def invite(request: HttpRequest) -> HttpResponse:
    form = InvitationForm(request.POST)
    if not form.is_valid():
        return _people_page(request, form=form)
    role, email = form.cleaned_data["role"], form.cleaned_data["email"]
    link = links.invite(signed_in(request), role, email, links.site_address(request))
    guest = email or f"the new {role}"
    return _people_page(request, link=link, link_for=guest, link_life=links.INVITATION_LIFE)


@require_POST
@role_required(Role.ADMIN)
def withdraw_invitation(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(Invitation, pk=pk).delete()
    messages.success(request, "The invitation is withdrawn.")
    return redirect("accounts:people")


@require_POST
@role_required(Role.ADMIN)
def withdraw_link(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(SignInLink, pk=pk).delete()
    messages.success(request, "The sign-in link is withdrawn.")
    return redirect("accounts:people")


@never_cache
@require_http_methods(["GET", "POST"])
@role_required(Role.ADMIN)
def all_tokens(request: HttpRequest) -> HttpResponse:
    form = WorkerTokenForm(submitted(request))
    context: dict[str, Any] = {"form": form, "server": links.site_address(request)}
    if form.is_valid():
        token, secret = tokens.issue(None, form.cleaned_data["name"], Scope.WORKER)
        context |= {"new_token": token, "secret": secret, "form": WorkerTokenForm()}
    live = tokens.live().select_related("owner").order_by("owner__username", "pk")
    context["worker_tokens"] = live.filter(scope=Scope.WORKER)
    context["user_tokens"] = live.exclude(scope=Scope.WORKER)
    return render(request, "accounts/tokens.html", context)


@require_POST
@role_required(Role.ADMIN)
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    if not (token := Token.objects.filter(pk=pk)):
        raise Http404
    with errors_as_messages(request):
        tokens.revoke(token)
        messages.success(request, "The token is revoked.")
    return redirect("accounts:tokens")


@never_cache
@require_http_methods(["GET", "POST"])
@role_required(Role.ADMIN)
def site_settings(request: HttpRequest) -> HttpResponse:
    form = SiteForm(submitted(request), instance=SiteSettings.current())
    if form.is_valid():
        site = form.save()
        if "test" in request.POST and site.webhook_url:
            notifications.send_test_webhook()
        messages.success(request, "The settings are saved.")
        return redirect("accounts:settings")
    context = {
        "form": form,
        "site": SiteSettings.current(),
        "notices": Notice.objects.order_by("-pk")[:NOTICES_SHOWN],
        "email_host": settings.EMAIL_HOST,
    }
    return render(request, "accounts/settings.html", context)


@require_safe
@role_required(Role.ADMIN)
def disk_use(request: HttpRequest) -> HttpResponse:
    use = retention.disk_use()
    limits = {
        "logs": capfirst(_limits(retention.log_policy())),
        "wheels": f"Published ones indefinitely; others {_limits(unpublished_policy())}",
    }
    rows = [(kind, limits.get(kind, ""), size) for kind, size in use.by_kind.items()]
    context = {"use": use, "rows": rows, "workers": worker_rows([])}
    return render(request, "accounts/disk.html", context)


def _limits(policy: Policy) -> str:
    age = f"for {policy.days} days" if policy.days else ""
    size = f"up to {filesizeformat(policy.megabytes * 2**20)}" if policy.megabytes else ""
    return ", ".join(filter(None, (age, size))) or "indefinitely"

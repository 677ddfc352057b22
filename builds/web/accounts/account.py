"""A user's own page: email, password and tokens."""

from datetime import timedelta

from django.conf import settings
from django.contrib import auth, messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from builds.accounts import people, tokens
from builds.accounts.access import role_required, signed_in
from builds.models import Build, Role, State, Token
from builds.notifications import headline
from builds.recipes.wording import recipe_line
from builds.web.accounts.forms import CAME_BY_LINK, ProfileForm, TokenForm, password_form

RECENT = timedelta(minutes=10)


def _page(request: HttpRequest, **changed: object) -> HttpResponse:
    user = signed_in(request)
    context = {
        "profile_form": ProfileForm(instance=user),
        "password_form": password_form(request, user, None),
        "token_form": TokenForm(),
        "tokens": tokens.live().filter(owner=user).order_by("pk"),
        "sends_email": bool(settings.EMAIL_HOST),
    }
    return render(request, "accounts/account.html", context | changed)


@require_safe
@role_required(Role.VIEWER)
def show(request: HttpRequest) -> HttpResponse:
    return _page(request)


@require_POST
@role_required(Role.VIEWER)
def save_profile(request: HttpRequest) -> HttpResponse:
    form = ProfileForm(request.POST, instance=signed_in(request))
    if not form.is_valid():
        return _page(request, profile_form=form)
    form.instance.save(update_fields=ProfileForm.Meta.fields)
    messages.success(request, "Your email choices are saved.")
    return redirect("accounts:account")


@require_POST
@role_required(Role.VIEWER)
def set_password(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form = password_form(request, user, request.POST)
    if not form.is_valid():
        return _page(request, password_form=form)
    people.set_password(user, form.cleaned_data["new_password1"])
    auth.update_session_auth_hash(request, user)
    request.session.pop(CAME_BY_LINK, None)
    messages.success(request, "Your password is set, and your other browsers are signed out.")
    return redirect("accounts:account")


@never_cache
@require_POST
@role_required(Role.VIEWER)
def issue_token(request: HttpRequest) -> HttpResponse:
    form = TokenForm(request.POST)
    if not form.is_valid():
        return _page(request, token_form=form)
    token, secret = tokens.issue(signed_in(request), **form.cleaned_data)
    return _page(request, new_token=token, secret=secret)


@require_POST
@role_required(Role.VIEWER)
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    if not (token := Token.objects.filter(pk=pk, owner=signed_in(request))):
        raise Http404
    tokens.revoke(token)
    messages.success(request, "The token is revoked.")
    return redirect("accounts:account")


@never_cache
@require_safe
@role_required(Role.VIEWER)
def just_finished(request: HttpRequest) -> HttpResponse:
    """What notify.js turns into browser notifications."""
    builds = Build.objects.filter(
        owner=signed_in(request), finished_at__gte=timezone.now() - RECENT
    )
    finished = [
        {
            "id": build.pk,
            "title": headline(build),
            "body": build.message[:200] or recipe_line(build.recipe),
            "url": build.get_absolute_url(),
        }
        for build in builds.exclude(state=State.CANCELLED).order_by("-finished_at")[:20]
    ]
    return JsonResponse({"builds": finished})

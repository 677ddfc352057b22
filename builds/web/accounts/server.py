"""Administration: every token, and the site's settings."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from builds.accounts import links, tokens
from builds.accounts.access import role_required
from builds.core.errors import BadInput
from builds.models import Notice, Role, Scope, SiteSettings, Token
from builds.notifications import outbox
from builds.web.accounts.forms import SiteForm, WorkerTokenForm, submitted

NOTICES_SHOWN = 15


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
    try:
        tokens.revoke(token)
    except BadInput as error:
        messages.error(request, str(error))
    else:
        messages.success(request, "The token is revoked.")
    return redirect("accounts:tokens")


@never_cache
@require_http_methods(["GET", "POST"])
@role_required(Role.ADMIN)
def site_settings(request: HttpRequest) -> HttpResponse:
    form = SiteForm(submitted(request), instance=SiteSettings.current())
    if form.is_valid():
        site = form.save()
        if "try" in request.POST and site.webhook_url:
            outbox.try_webhook()
        messages.success(request, "The settings are saved.")
        return redirect("accounts:settings")
    context = {
        "form": form,
        "site": SiteSettings.current(),
        "notices": Notice.objects.order_by("-pk")[:NOTICES_SHOWN],
        "email_host": settings.EMAIL_HOST,
    }
    return render(request, "accounts/settings.html", context)

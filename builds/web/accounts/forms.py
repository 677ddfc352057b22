from typing import Any

import httpx
from django import forms
from django.contrib.auth.forms import (
    AuthenticationForm,
    BaseUserCreationForm,
    PasswordChangeForm,
    SetPasswordForm,
)
from django.http import HttpRequest, QueryDict

from builds.accounts import throttle
from builds.accounts.proxy import client_address
from builds.models import Role, Scope, SiteSettings, User
from builds.recipes.wording import duration

PASSWORD_HELP = "At least 8 characters, and not a common one."
CAME_BY_LINK = "came_by_link"


def submitted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "That user name and password do not match.",
    }

    def clean(self) -> dict[str, Any]:
        if self.errors or not self.request:
            return self.cleaned_data
        name, address = self.cleaned_data["username"].lower()[:150], client_address(self.request)
        if not throttle.allow_attempt(name, address):
            wait = duration(throttle.WINDOW)
            raise forms.ValidationError(
                f"Too many wrong passwords. Try again in {wait}, or ask an admin for a link.",
                code="throttled",
            )
        cleaned = super().clean()
        throttle.forget(name, address)
        return cleaned


class JoinForm(BaseUserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["username", "email"]
        help_texts = {"email": "Optional. For an email when one of your builds finishes."}

    def __init__(self, data: QueryDict | None, email: str) -> None:
        super().__init__(data, initial={"email": email})
        self.fields["password1"].help_text = PASSWORD_HELP
        self.fields["password2"].help_text = ""

    def clean_username(self) -> str:
        return User.normalize_username(str(self.cleaned_data["username"])).lower()


class ProfileForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["email", "wants_email"]
        labels = {"wants_email": "Email me when one of my builds finishes"}


def password_form(request: HttpRequest, user: User, data: QueryDict | None) -> forms.BaseForm:
    """Whoever came by a link may have forgotten the old password."""
    knows_old = user.has_usable_password() and not request.session.get(CAME_BY_LINK)
    form = (PasswordChangeForm if knows_old else SetPasswordForm)(user, data)
    form.fields["new_password1"].help_text = PASSWORD_HELP
    form.fields["new_password2"].help_text = ""
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)
    return form


class WorkerTokenForm(forms.Form):
    name = forms.CharField(max_length=100)


class TokenForm(WorkerTokenForm):
    scope = forms.ChoiceField(
        label="Scope", choices=[each for each in Scope.choices if each[0] != Scope.WORKER]
    )


class InvitationForm(forms.Form):
    email = forms.EmailField(label="Email (optional)", required=False, max_length=254)
    role = forms.ChoiceField(choices=Role.choices, initial=Role.BUILDER)


def _web_address(text: str) -> None:
    """Django's own validator refuses a host without a dot, which is usual on a private network."""
    try:
        address = httpx.URL(text)
        usable = address.scheme in ("http", "https") and address.host and " " not in text
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable:
        raise forms.ValidationError("Enter an address that starts with https:// or http://.")


class SiteForm(forms.ModelForm):  # type: ignore[type-arg]
    webhook_url = forms.CharField(
        label="Webhook address",
        required=False,
        max_length=1000,
        validators=[_web_address],
        help_text="Each finished build is posted here. A Slack incoming webhook will do.",
    )

    class Meta:
        model = SiteSettings
        fields = ["anonymous_downloads", "webhook_url"]
        labels = {"anonymous_downloads": "Allow downloads without a token"}
        help_texts = {
            "anonymous_downloads": "Anyone who can reach this server may then install its "
            "published wheels. Pages, logs and the API still need an account."
        }

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, BaseUserCreationForm
from django.http import HttpRequest, QueryDict

from builds.accounts import throttle
from builds.accounts.proxy import client_address
from builds.models.accounts import User
from builds.web.wording import duration

PASSWORD_HELP = "At least 8 characters, and not a common one."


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
        help_texts = {"email": "Optional. Word of your finished builds goes here."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = PASSWORD_HELP
        self.fields["password2"].help_text = ""

    def clean_username(self) -> str:
        return User.normalize_username(str(self.cleaned_data["username"])).lower()

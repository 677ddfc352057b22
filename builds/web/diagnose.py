"""Explains a log from elsewhere. The log is read once and not stored."""

from io import BytesIO
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from builds.accounts.access import role_required
from builds.diagnosis import diagnose
from builds.models.accounts import Role

PASTE_CHARACTERS = 2_000_000
UPLOAD_MEGABYTES = 500


class LogForm(forms.Form):
    text = forms.CharField(
        label="Paste the output",
        help_text="Of ./configure, Bazel, CMake, pip, or a failed import.",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 12, "spellcheck": "false", "wrap": "off"}),
    )
    file = forms.FileField(
        label="Or upload a log",
        help_text=f"Up to {UPLOAD_MEGABYTES} MB. Colours, timestamps and UTF-16 are fine.",
        required=False,
    )

    def clean_text(self) -> str:
        text: str = self.cleaned_data["text"]
        if len(text) > PASTE_CHARACTERS:
            raise forms.ValidationError(
                f"That is more than {PASTE_CHARACTERS:,} characters. Upload it as a file."
            )
        return text

    def clean_file(self) -> Any:
        file = self.cleaned_data["file"]
        if file and file.size > UPLOAD_MEGABYTES * 2**20:
            raise forms.ValidationError(
                f"That is more than {UPLOAD_MEGABYTES} MB. `tfwizard diagnose` takes any size."
            )
        return file

    def clean(self) -> None:
        if not (self.errors or self.cleaned_data["file"] or self.cleaned_data["text"].strip()):
            self.add_error("text", "Paste a log, or choose a file.")


@require_http_methods(["GET", "HEAD", "POST"])
@role_required(Role.VIEWER)
def show(request: HttpRequest) -> HttpResponse:
    form = LogForm(request.POST, request.FILES) if request.method == "POST" else LogForm()
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        file = form.cleaned_data["file"]
        findings = diagnose(file or BytesIO(form.cleaned_data["text"].encode()))
        context.update(findings=findings, subject=file.name if file else "the pasted text")
    return render(request, "diagnose/start.html", context, status=400 if form.errors else 200)

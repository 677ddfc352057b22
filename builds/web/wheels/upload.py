"""The form for a wheel that was built elsewhere."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from builds import wire
from builds.accounts.access import role_required, signed_in
from builds.errors import BadInput
from builds.history import LARGEST_ID
from builds.models import Build, Role
from builds.recipes import files, presets
from builds.recipes.recipe import Recipe
from builds.wheels import uploading


class UploadForm(forms.Form):
    wheel = forms.FileField(widget=forms.FileInput({"accept": ".whl"}))
    recipe = forms.FileField(
        label="A recipe file", required=False, widget=forms.FileInput({"accept": ".toml,.json"})
    )
    preset = forms.ChoiceField(
        label="Or a preset",
        required=False,
        choices=lambda: [("", "None"), *((name, name) for name in presets.presets())],
    )
    build = forms.IntegerField(
        label="Or the number of the build whose script you ran",
        required=False,
        min_value=1,
        max_value=LARGEST_ID,
    )

    def chosen_recipe(self) -> Recipe | None:
        file, preset, number = (self.cleaned_data[name] for name in ("recipe", "preset", "build"))
        if sum(map(bool, (file, preset, number))) > 1:
            raise BadInput("two-recipes", "Give the recipe in one way only.")
        if file:
            return files.parse_recipe(file.read(files.MAX_RECIPE_BYTES + 1))
        if preset:
            return presets.presets()[preset].recipe
        if number and not (build := Build.objects.filter(pk=number).first()):
            raise BadInput("no-such-build", f"There is no build {number}.")
        return build.recipe if number and build else None


@require_http_methods(["GET", "HEAD", "POST"])
@role_required(Role.BUILDER)
def show(request: HttpRequest) -> HttpResponse:
    is_sent = request.method == "POST"
    form = (
        UploadForm(request.POST, request.FILES)
        if is_sent
        else UploadForm(initial=request.GET.dict())
    )
    if form.is_valid():
        wheel, user = form.cleaned_data["wheel"], signed_in(request)
        try:
            return redirect(uploading.add(wheel.chunks(), wheel.name, form.chosen_recipe(), user))
        except BadInput as error:
            form.add_error(None, str(error))
    form.fields["wheel"].help_text = f"Up to {wire.wheel_limit() // 2**20:,} MB."
    return render(request, "wheels/upload.html", {"form": form}, status=400 if is_sent else 200)

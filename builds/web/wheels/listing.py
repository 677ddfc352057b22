"""The list of wheels, by filter or by what runs on a machine."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from builds import catalog
from builds.accounts.access import role_required
from builds.artifacts import search
from builds.core.errors import BadInput
from builds.history.search import LARGEST_ID
from builds.models import Artifact, Role
from builds.products.wheels import fit
from builds.recipes import hardware
from builds.web.wheels import machine

PAGE_SIZE = 50
SHOWN_OBSTACLES = 5
KINDS = {"": "Published", "all": "All wheels", "files": "Other files"}


class FilterForm(forms.Form):
    """Each filter takes any text, so that an address can name more than the menus offer."""

    release = forms.CharField(
        required=False, max_length=40, widget=forms.TextInput({"placeholder": "2.15"})
    )
    variant = forms.CharField(required=False, max_length=200, widget=forms.HiddenInput)
    before = forms.IntegerField(required=False, min_value=1, max_value=LARGEST_ID)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.menus = _menus()
        for name, (label, options) in self.menus.items():
            choices = {"": "All", **options}
            choices.setdefault(data.get(name, ""), data.get(name, ""))
            widget = forms.Select(choices=list(choices.items()))
            self.fields[name] = forms.CharField(label=label, required=False, widget=widget)

    def shown(self) -> list[forms.BoundField]:
        return [self[name] for name in ("release", *self.menus)]

    def filters(self) -> search.Filters:
        asked = dict(self.cleaned_data)
        del asked["before"]
        return search.Filters(unpublished=asked.pop("show") == "all", **asked)


def _menus() -> dict[str, tuple[str, dict[str, str]]]:
    def in_use(column: str) -> dict[str, str]:
        return {value: value for value in search.values_of(column)}

    cpus = {name: name for name, cpu in catalog.cpus().items() if cpu.is_common}
    gpus = {search.NO_GPU: "Without CUDA", search.ANY_GPU: "With CUDA"}
    gpus |= {name: f"{name} {each.family}" for name, each in catalog.capabilities().items()}
    return {
        "project": ("Package", in_use("project")),
        "python": ("Python", in_use("python")),
        "cpu": ("Runs on CPU", cpus),
        "gpu": ("Runs on GPU", gpus),
        "platform": ("Platform", in_use("platform")),
        "show": ("Show", KINDS),
    }


@dataclass(frozen=True)
class Row:
    file: Artifact
    doubts: tuple[str, ...] = ()


@require_http_methods(["GET", "HEAD", "POST"])
@role_required(Role.VIEWER)
def show(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"form": (form := FilterForm(request.GET)), "paste": fit.PASTE}
    if request.method == "POST":
        pasted = request.POST.get("output", "")
        try:
            machine.remember(request, None if "forget" in request.POST else hardware.parse(pasted))
            return redirect(request.get_full_path())
        except BadInput as error:
            context |= {"pasted": pasted, "paste_error": str(error)}
    if known := machine.remembered(request):
        context |= {"machine": machine.described(known), "notes": known.notes}
        context["unchecked"] = fit.unchecked(known)
    try:
        context |= _results(form, known)
    except BadInput as error:
        context["error"] = str(error)
    status = 400 if context.keys() & {"error", "paste_error"} else 200
    return render(request, "wheels/list.html", context, status=status)


def _results(form: FilterForm, known: hardware.Hardware | None) -> dict[str, Any]:
    if not form.is_valid():
        problems = (f"{name}: {errors[0]}" for name, errors in form.errors.items())
        raise BadInput("bad-filter", " ".join(problems))
    if form.cleaned_data["show"] == "files":
        return _page(search.other_files(), form.cleaned_data["before"], None)
    filters = form.filters()
    obstacles = search.obstacles(filters, known)[:SHOWN_OBSTACLES] if known else []
    page = _page(search.wheels(filters, known), form.cleaned_data["before"], known)
    return page | {"obstacles": obstacles}


def _page(
    files: QuerySet[Artifact], before: int | None, known: hardware.Hardware | None
) -> dict[str, Any]:
    files = files.filter(pk__lt=before) if before else files
    found = list(files.defer("recipe_data", "verification_data")[: PAGE_SIZE + 1])
    rows = [
        Row(file, _own_doubts(file, known) if known and file.target else ())
        for file in found[:PAGE_SIZE]
    ]
    return {"rows": rows, "older": rows[-1].file.pk if len(found) > PAGE_SIZE else None}


def _own_doubts(wheel: Artifact, known: hardware.Hardware) -> tuple[str, ...]:
    """What the paste leaves open for every wheel is said once, above the list."""
    doubts = fit.judge(wheel.demands, known).doubts
    return tuple(doubt for doubt in doubts if doubt not in fit.unchecked(known))

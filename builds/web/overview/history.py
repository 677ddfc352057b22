import re
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from builds.accounts.access import role_required
from builds.history import search
from builds.models import Role, State
from builds.web.overview.chart import chart


class HistoryForm(forms.Form):
    """Each filter takes any text, so that an address can name a series such as release=2.14."""

    q = forms.CharField(
        label="Search",
        required=False,
        max_length=search.LONGEST_SEARCH,
        widget=forms.SearchInput({"placeholder": "#12, 2.14, x86-64-v2, memory"}),
    )
    before = forms.IntegerField(required=False, min_value=1, max_value=search.LARGEST_ID)
    after = forms.IntegerField(required=False, min_value=0, max_value=search.LARGEST_ID)

    def __init__(self, data: Any, values: search.ValuesInUse) -> None:
        super().__init__(data)
        for name, options in _options(values).items():
            choices = {"": "All", **options}
            choices.setdefault(data.get(name, ""), data.get(name, ""))
            self.fields[name] = forms.CharField(
                label="CUDA" if name == "cuda" else None,
                required=False,
                widget=forms.Select(choices=list(choices.items())),
            )

    def filters(self) -> list[forms.BoundField]:
        return [self[name] for name in search.FILTERS]


def _options(values: search.ValuesInUse) -> dict[str, dict[str, str]]:
    def newest_first(column: str) -> dict[str, str]:
        versions = sorted(values.of(column), key=_numbers, reverse=True)
        return {version: version for version in versions}

    return {
        "state": dict(State.choices),
        "release": newest_first("release"),
        "python": newest_first("python"),
        "cuda": {search.NO_CUDA: "Without", search.ANY_CUDA: "With", **newest_first("cuda")},
        "platform": {name: name for name in values.of("platform")},
        "owner": {name: name for name in values.owners},
    }


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


@require_safe
@role_required(Role.VIEWER)
def show(request: HttpRequest) -> HttpResponse:
    values = search.ValuesInUse()
    form = HistoryForm(request.GET, values)
    if not form.is_valid():
        return render(request, "overview/history.html", {"form": form}, status=400)
    asked = form.cleaned_data
    condition = search.matching(asked, asked["q"], values)
    page = search.page(condition, before=asked["before"], after=asked["after"])
    context = {"form": form, "page": page, "chart": chart(page.builds), "asked": form.has_changed()}
    return render(request, "overview/history.html", context)

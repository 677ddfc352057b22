"""The configurations that upstream tested, each one click from a recipe."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from builds import catalog
from builds.accounts.access import role_required
from builds.catalog.compilers import Compiler
from builds.core import versions
from builds.models import Role
from builds.recipes import files
from builds.recipes.recipe import Recipe
from builds.recipes.resolve import resolve
from builds.web.wizard.review import attachment
from builds.web.wizard.start import MARKS, open_with

SYSTEMS = {"linux": "Linux", "macos": "macOS", "windows": "Windows"}
TABLES = {
    f"{system}-{kind}": f"{label} {kind.upper()}"
    for system, label in SYSTEMS.items()
    for kind in ("cpu", "gpu")
}


def _rows(table: str) -> list[catalog.TestedConfiguration]:
    rows = [
        row
        for row in catalog.tested_configurations()
        if f"{row.system}-{'gpu' if row.cuda else 'cpu'}" == table
    ]
    if not rows:
        raise Http404
    return sorted(rows, key=lambda row: versions.numbers(row.tensorflow), reverse=True)


def _recipe(table: str, version: str) -> Recipe:
    for row in _rows(table):
        if row.tensorflow == version:
            return resolve(row.as_recipe_data())
    raise Http404


@require_safe
@role_required(Role.VIEWER)
def show(request: HttpRequest) -> HttpResponse:
    table = request.GET.get("table", "linux-cpu")
    rows = [
        {
            "row": row,
            "pythons": versions.describe(row.pythons),
            "compiler": Compiler.named(row.compiler).label,
            "documented_bazel": versions.describe(row.documented_bazel),
            "evidence": catalog.release_evidence(row.tensorflow, platform=row.platform),
        }
        for row in _rows(table)
    ]
    context = {"tables": TABLES, "table": table, "rows": rows, "marks": MARKS}
    return render(request, "wizard/tested.html", context)


@never_cache
@require_safe
@role_required(Role.BUILDER)
def use(request: HttpRequest, table: str, version: str) -> HttpResponse:
    recipe = _recipe(table, version)
    return open_with(request, recipe, f"the tested configuration of {version}, {TABLES[table]}")


@require_safe
@role_required(Role.VIEWER)
def download(request: HttpRequest, table: str, version: str) -> HttpResponse:
    return attachment(files.to_toml(_recipe(table, version)), f"{version}-{table}.toml")

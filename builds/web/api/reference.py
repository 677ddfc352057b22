"""The API's operations as a page, from the OpenAPI description."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from ninja import NinjaAPI

from builds.accounts.access import role_required
from builds.accounts.links import site_address
from builds.models import Role

Json = dict[str, Any]


@require_safe
@role_required(Role.VIEWER)
def show(request: HttpRequest, api: NinjaAPI) -> HttpResponse:
    description = api.get_openapi_schema()
    operations = [
        {
            "method": method.upper(),
            "path": path,
            "tag": details["tags"][0],
            "summary": details["summary"],
            "description": details.get("description", ""),
            "role": details["x-role"],
            "scope": details["x-scope"],
            "inputs": _inputs(details, description["components"]["schemas"]),
        }
        for path, methods in description["paths"].items()
        for method, details in methods.items()
    ]
    context = {"operations": operations, "server": site_address(request)}
    return render(request, "api/reference.html", context)


def _inputs(details: Json, schemas: Json) -> list[Json]:
    """The query's parameters and the body's keys."""
    inputs = [each for each in details["parameters"] if each["in"] == "query"]
    for content in details.get("requestBody", {}).get("content", {}).values():
        body = content["schema"].get("anyOf", [content["schema"]])[0]
        body = schemas[body["$ref"].rpartition("/")[2]] if "$ref" in body else body
        inputs += [
            {**field, "name": name, "required": name in body.get("required", ())}
            for name, field in body["properties"].items()
        ]
    return inputs

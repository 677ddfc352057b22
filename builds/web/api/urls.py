from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, include, path
from django.views.decorators.csrf import csrf_exempt

from builds.web.api import (
    accounts,
    builds,
    catalog,
    logs,
    openapi,
    problems,
    recipes,
    wheels,
    workers,
)
from builds.web.api.auth import VIEWER
from builds.web.api.openapi import Api

api = Api(
    title="tfwizard",
    version="1",
    description="Everything that the pages can do. Send a token as `Authorization: Bearer`.",
    urls_namespace="api",
    auth=VIEWER,
    parser=problems.StrictParser(),
    docs_url=None,
)
for router in (
    builds.router,
    logs.router,
    builds.matrices_router,
    recipes.router,
    catalog.router,
    wheels.router,
    workers.router,
    accounts.router,
    accounts.administration,
):
    api.add_router("", router)
for kind in problems.HANDLED:
    api.add_exception_handler(kind, problems.respond)


@login_not_required
@csrf_exempt
def unknown(request: HttpRequest, rest: str) -> HttpResponse:
    return problems.respond(request, Http404("There is no such operation. /api/v1/ lists them."))


operations, application, namespace = api.urls
for pattern in operations:
    assert isinstance(pattern, URLPattern)
    login_not_required(pattern.callback)  # they answer 401, where the middleware would redirect

urlpatterns = [
    path("api/v1/", openapi.reference_page, {"api": api}, name="api_reference"),
    path("api/v1/", include((operations, application), namespace)),
    path("api/v1/<path:rest>", unknown, name="api_unknown"),
]

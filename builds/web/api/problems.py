"""How requests are parsed, and the one form that every error has."""

import json
import re
from typing import Any

from django.core.exceptions import PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.forms import BaseForm
from django.http import Http404, HttpRequest, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.utils.datastructures import MultiValueDict
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser
from pydantic import BaseModel, ConfigDict, Field

from builds.core.errors import BadInput, UserFacingError
from builds.core.text import require_few_values
from builds.queueing.submission import RefusedByChecks
from builds.recipes.checks import Finding
from builds.recipes.resolve import InvalidRecipe

# PostgreSQL stores no NUL, and UTF-8 has no lone surrogates.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
FIELDS_NAMED = 20
HANDLED = (
    *(UserFacingError, ValidationError, HttpError, Http404, PermissionDenied),
    *(SuspiciousOperation, MultiPartParserError),
)


class Request(BaseModel):
    """A misspelt key is an error, and is not silently ignored."""

    model_config = ConfigDict(extra="forbid")


class Problem(BaseModel):
    code: str
    message: str
    remedy: str = ""
    fields: dict[str, str] = Field({}, description="What is wrong with each field at fault.")
    findings: list[Finding] = Field([], description="For the code `refused`.")


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        try:
            text = request.body.decode(json.detect_encoding(request.body), "surrogatepass")
            require_few_values(text)
            # Decimal numbers stay text, so that Python 3.10 does not become 3.1.
            data = json.loads(text, parse_float=str, parse_constant=str)
            _require_storable(data)
        except (ValueError, RecursionError) as error:
            raise BadInput("bad-json", f"The body is not valid JSON: {error}.") from None
        if not isinstance(data, dict):
            raise BadInput("bad-json", "The body must be a JSON object.")
        return data

    def parse_querydict(
        self, data: MultiValueDict[str, Any], list_fields: list[str], request: HttpRequest
    ) -> dict[str, Any]:
        values = super().parse_querydict(data, list_fields, request)
        _require_storable(values)
        return values


def _require_storable(data: object) -> None:
    if isinstance(data, str) and UNSTORABLE.search(data):
        raise BadInput("bad-text", "Text may hold neither NUL nor half of a surrogate pair.")
    if isinstance(data, dict):
        data = [*data, *data.values()]
    if isinstance(data, list):
        for item in data:
            _require_storable(item)


def valid(form: BaseForm) -> dict[str, Any]:
    """The pages' forms are the validators here too."""
    if not form.is_valid():
        raise ValidationError(
            [
                {"loc": ("form", name), "msg": str(errors[0]).rstrip(".")}
                for name, errors in form.errors.items()
            ]
        )
    return form.cleaned_data


def respond(request: HttpRequest, error: Any) -> JsonResponse:
    # Ninja wraps whatever the parser raises.
    cause = error.__cause__ if isinstance(error, HttpError) else None
    status, problem = _describe(cause if isinstance(cause, HANDLED) else error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JsonResponse(problem.model_dump(mode="json"), status=status, headers=headers)


def _describe(error: Exception) -> tuple[int, Problem]:
    match error:
        case UserFacingError():
            return _explained(error)
        case ValidationError():
            fields = {_field(each["loc"]): each["msg"] for each in error.errors[:FIELDS_NAMED]}
            message = " ".join(f"{name}: {text}." for name, text in fields.items())
            return 400, Problem(code="bad-request", message=message, fields=fields)
        case AuthenticationError():
            return 401, Problem(
                code="no-token",
                message="The request has no valid token.",
                remedy="Make one on your account's page, and send it as Authorization: Bearer.",
            )
        case PermissionDenied():
            return 403, Problem(code="forbidden", message=str(error))
        case Http404():
            return 404, Problem(code="not-found", message=str(error) or "There is nothing here.")
        case RequestDataTooBig():
            return 413, Problem(code="too-large", message="The body is too large for JSON.")
        case _:
            return 400, Problem(code="bad-request", message=str(error))


def _explained(error: UserFacingError) -> tuple[int, Problem]:
    problem = Problem(code=error.code, message=error.message, remedy=error.remedy)
    if isinstance(error, InvalidRecipe):
        problem.fields = error.problems
    if isinstance(error, RefusedByChecks):
        problem.findings = list(error.report.findings)
        return 422, problem
    if error.code == "queue-full":
        return 429, problem
    return 413 if error.code.endswith("too-large") else 400, problem


def _field(location: tuple[str | int, ...]) -> str:
    """A body's location also names the view's argument, which means nothing to the caller."""
    inner = location[2:] if location[0] == "body" else location[1:]
    return ".".join(str(part)[:60] for part in inner) or "body"

"""Who is calling, and whether they may. Both are settled before a request's body is read."""

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from ninja.security import HttpBearer
from ninja.security.base import AuthBase
from ninja.utils import check_csrf

from builds.accounts import tokens
from builds.accounts.access import require_role
from builds.models import Role, Scope, User


class TokenAuth(HttpBearer):
    def __init__(self, role: Role, scope: Scope | None) -> None:
        super().__init__()
        self.role, self.scope = role, scope

    def scope_for(self, method: str | None) -> Scope:
        return self.scope or (Scope.READ if method == "GET" else Scope.API)

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        found = tokens.authenticate(token.strip(), Scope.PIP)
        if not found or not found.owner:
            return None
        needed = self.scope_for(request.method)
        if found.scope not in tokens.SCOPES_THAT_ALLOW[needed]:
            raise PermissionDenied(
                f"This needs a token of scope {needed.value}, and yours has {found.scope}."
            )
        require_role(found.owner, self.role)
        request.user = found.owner
        return found.owner


class SessionAuth(AuthBase):
    """Ninja's own checks for forgery first, and so answers 403 to a caller with no session."""

    openapi_type = "apiKey"
    openapi_in = "cookie"
    openapi_name = settings.SESSION_COOKIE_NAME

    def __init__(self, role: Role) -> None:
        super().__init__()
        self.role = role

    def __call__(self, request: HttpRequest) -> User | None:
        if request.headers.get("Authorization", "").lower().startswith("bearer "):
            return None
        if not isinstance(request.user, User):
            return None
        if check_csrf(request):
            raise PermissionDenied("A session needs the X-CSRFToken header. Use a token instead.")
        require_role(request.user, self.role)
        return request.user


def needs(role: Role, scope: Scope | None = None) -> list[AuthBase]:
    """Unless a scope is named, GET needs `read` and any other method `api`."""
    return [TokenAuth(role, scope), SessionAuth(role)]


VIEWER, BUILDER, ADMIN = needs(Role.VIEWER), needs(Role.BUILDER), needs(Role.ADMIN)
ONLY_READS = needs(Role.VIEWER, Scope.READ)  # for a POST that changes nothing

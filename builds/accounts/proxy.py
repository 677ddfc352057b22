"""What a reverse proxy says about a request, believed only from the proxies that are trusted."""

from collections.abc import Callable
from ipaddress import IPv6Address, ip_address

from django.contrib import auth
from django.core.exceptions import MiddlewareNotUsed, PermissionDenied
from django.http import HttpRequest, HttpResponse

from builds.core.errors import BadInput
from builds.core.settings import settings
from builds.models.accounts import User


def is_trusted(address: str) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    if isinstance(parsed, IPv6Address):
        parsed = parsed.ipv4_mapped or parsed
    return any(parsed in network for network in settings().trusted_proxies)


def client_address(request: HttpRequest) -> str:
    """The nearest hop that is no trusted proxy. What lies beyond it can be forged."""
    hops = request.headers.get("X-Forwarded-For", "").replace(",", " ").split()
    address: str = request.META.get("REMOTE_ADDR", "")
    while hops and is_trusted(address):
        address = hops.pop()
    return address


class ProxySignInMiddleware:
    """Signs in whoever TFWIZARD_PROXY_USER_HEADER names, and makes the account if it is new."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response
        self.header = settings().proxy_user_header
        if not self.header:
            raise MiddlewareNotUsed
        if not settings().trusted_proxies:
            raise BadInput(
                "bad-setting",
                "TFWIZARD_PROXY_USER_HEADER is set, but TFWIZARD_TRUSTED_PROXIES is not.",
                "Set it to the proxy's address.",
            )
        self.role = settings().proxy_role

    def __call__(self, request: HttpRequest) -> HttpResponse:
        name = request.headers.get(self.header, "").strip().lower()
        if name and is_trusted(request.META.get("REMOTE_ADDR", "")):
            self.sign_in(request, name)
        return self.get_response(request)

    def sign_in(self, request: HttpRequest, name: str) -> None:
        if request.user.get_username() == name:
            return
        # Repeated headers arrive joined by commas, and one of them is not the proxy's.
        if "," in name or len(name) > 150:
            raise PermissionDenied(f"The proxy's {self.header} header holds no single user name.")
        new_user = User(role=self.role, email=name if "@" in name else "")
        new_user.set_unusable_password()
        fields = {"role": new_user.role, "email": new_user.email, "password": new_user.password}
        user, _ = User.objects.get_or_create(username=name, defaults=fields)
        if not user.is_active:
            raise PermissionDenied("An admin has switched this account off.")
        auth.login(request, user)

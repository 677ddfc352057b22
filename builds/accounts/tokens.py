"""Tokens for the API, pip and workers."""

import base64
import secrets
from contextlib import suppress
from datetime import timedelta

from django.db import OperationalError, transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from builds.core.errors import BadInput
from builds.core.hashing import sha256_of
from builds.models.accounts import Scope, Token, User

PREFIX = "tfw_"
# Noting every use would turn each download and heartbeat into a write.
LAST_USE_PRECISION = timedelta(minutes=10)
SCOPES_THAT_ALLOW = {
    Scope.PIP: (Scope.PIP, Scope.READ, Scope.API),
    Scope.READ: (Scope.READ, Scope.API),
    Scope.API: (Scope.API,),
    Scope.WORKER: (Scope.WORKER,),
}


def new_secret() -> str:
    return secrets.token_hex(20)


def digest(secret: str) -> str:
    """A fast hash is enough, as a secret holds 160 random bits."""
    return sha256_of(secret.encode(errors="replace"))


def issue(owner: User | None, name: str, scope: str) -> tuple[Token, str]:
    """The token and its secret, which cannot be retrieved later."""
    secret = PREFIX + new_secret()
    return Token.objects.create(owner=owner, name=name, scope=scope, digest=digest(secret)), secret


def live() -> QuerySet[Token]:
    return Token.objects.filter(Q(owner=None) | Q(owner__is_active=True), revoked_at=None)


def revoke(tokens: QuerySet[Token]) -> int:
    if tokens.filter(managed=True, revoked_at=None).exists():
        raise BadInput(
            "managed-token",
            "The server's own workers use this token, so revoking it would end their builds.",
            "To replace it, delete its file and restart the server. The file is worker-token in "
            "the data folder, or the one given to --worker-token-file.",
        )
    return tokens.filter(revoked_at=None).update(revoked_at=timezone.now())


@transaction.atomic
def renew_managed() -> str:
    """The secret of a new token for the workers beside the server. The old one ends."""
    live().filter(managed=True).update(revoked_at=timezone.now())
    token, secret = issue(None, "Workers beside the server", Scope.WORKER)
    Token.objects.filter(pk=token.pk).update(managed=True)
    return secret


def install_token(user: User) -> str:
    """The secret in this user's install lines: the same each time, until it is revoked.

    It is derived from the server's secret key, so the database alone does not reveal it.
    """
    for token in live().filter(owner=user).exclude(seed="").order_by("pk"):
        secret = _derive(token.seed)
        if digest(secret) == token.digest:  # not so once the secret key has changed
            return secret
    seed = secrets.token_hex(16)
    secret = _derive(seed)
    Token.objects.create(
        owner=user, name="Install lines", scope=Scope.PIP, seed=seed, digest=digest(secret)
    )
    return secret


def _derive(seed: str) -> str:
    return PREFIX + salted_hmac("install-token", seed, algorithm="sha256").hexdigest()[:40]


def authenticate(secret: str, scope: Scope) -> Token | None:
    if not secret:
        return None
    suitable = live().filter(digest=digest(secret), scope__in=SCOPES_THAT_ALLOW[scope])
    token = suitable.select_related("owner").first()
    now = timezone.now()
    if token and (not token.last_used_at or now - token.last_used_at > LAST_USE_PRECISION):
        with suppress(OperationalError):  # a full disk must not stop a download
            Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def from_request(request: HttpRequest, scope: Scope) -> Token | None:
    return authenticate(presented_secret(request), scope)


def presented_secret(request: HttpRequest) -> str:
    """From `Bearer`, or from `Basic` as pip sends it: the password, else the user name."""
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip()
    if scheme.lower() != "basic":
        return ""
    try:
        name, _, password = base64.b64decode(credentials).decode().partition(":")
    except ValueError:
        return ""
    return password or name

"""The caller's account and tokens, and administration."""

from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from django.forms import model_to_dict
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from builds import notifications
from builds.accounts import links, people, tokens
from builds.accounts.access import require_role, signed_in
from builds.core.errors import BadInput
from builds.maintenance import retention
from builds.models import Notice, Role, Scope, SiteSettings, Token, User
from builds.models.accounts import Invitation, SignInLink
from builds.web.accounts.forms import InvitationForm, ProfileForm, SiteForm
from builds.web.api.auth import ADMIN, needs
from builds.web.api.problems import Request, valid

NOTICES_LISTED = 100

router = Router(tags=["account"])
administration = Router(tags=["administration"], auth=ADMIN)


class Person(Schema):
    id: int
    username: str
    email: str
    role: Role
    is_active: bool
    wants_email: bool


class ProfileChange(Request):
    email: str | None = None
    wants_email: bool | None = None


class PersonChange(Request):
    role: Role | None = None
    is_active: bool | None = None


class TokenRequest(Request):
    name: Annotated[str, Field(min_length=1, max_length=100)]
    scope: Scope


class TokenFacts(Schema):
    id: int
    name: str
    scope: Scope
    owner_id: int | None
    created_at: datetime
    last_used_at: datetime | None


class IssuedToken(Schema):
    token: TokenFacts
    secret: str = Field(description="Shown only once.")


class InvitationRequest(Request):
    role: Role = Role.BUILDER
    email: str = ""


class OpenInvitation(Schema):
    id: int
    email: str
    role: Role
    expires_at: datetime


class OpenLink(Schema):
    id: int
    user_id: int
    made_by_id: int | None = Field(description="Null for the one that the server prints.")
    expires_at: datetime


class Link(Schema):
    url: str = Field(description="It works once.")


class Settings(Schema):
    anonymous_downloads: bool
    webhook_url: str
    webhook_secret: str


class SettingsChange(Request):
    anonymous_downloads: bool | None = None
    webhook_url: str | None = None


class NoticeFacts(Schema):
    build_id: int | None
    channel: str
    created_at: datetime
    due_at: datetime | None
    delivered_at: datetime | None
    error: str


@router.get("/me", response=Person)
def who_am_i(request: HttpRequest) -> User:
    return signed_in(request)


@router.patch("/me", response=Person)
def change_my_email(request: HttpRequest, change: ProfileChange) -> User:
    user = signed_in(request)
    data = model_to_dict(user) | change.model_dump(exclude_none=True)
    user.save(update_fields=list(valid(ProfileForm(data, instance=user))))
    return user


def _visible_tokens(user: User) -> QuerySet[Token]:
    return tokens.live() if user.is_admin else tokens.live().filter(owner=user)


@router.get("/tokens", response=list[TokenFacts])
def list_tokens(request: HttpRequest) -> QuerySet[Token]:
    """One's own, or for an admin, all."""
    return _visible_tokens(signed_in(request)).order_by("pk")


@router.post("/tokens", response={201: IssuedToken})
def issue_token(request: HttpRequest, body: TokenRequest) -> Status[dict[str, Any]]:
    """Only an admin may ask for the scope `worker`."""
    for_worker = body.scope == Scope.WORKER
    user = signed_in(request)
    require_role(user, Role.ADMIN if for_worker else Role.VIEWER)
    token, secret = tokens.issue(None if for_worker else user, body.name, body.scope)
    return Status(201, {"token": token, "secret": secret})


@router.delete("/tokens/{int:pk}", response={204: None})
def revoke_token(request: HttpRequest, pk: int) -> None:
    token = get_object_or_404(_visible_tokens(signed_in(request)), pk=pk)
    tokens.revoke(Token.objects.filter(pk=token.pk))


@administration.get("/people", response=list[Person])
def list_people(request: HttpRequest) -> QuerySet[User]:
    return User.objects.order_by("username")


@administration.patch("/people/{int:pk}", response=Person)
def change_person(request: HttpRequest, pk: int, change: PersonChange) -> User:
    admin, person = signed_in(request), get_object_or_404(User, pk=pk)
    people.change(person, admin, role=change.role, active=change.is_active)
    return person


@administration.post("/people/{int:pk}/sign-in-link", response={201: Link})
def make_sign_in_link(request: HttpRequest, pk: int) -> Status[Link]:
    person = get_object_or_404(User, pk=pk, is_active=True)
    url = links.shareable_link(person, links.site_address(request), signed_in(request))
    return Status(201, Link(url=url))


@administration.get("/sign-in-links", response=list[OpenLink])
def list_sign_in_links(request: HttpRequest) -> QuerySet[SignInLink]:
    return links.open_links().order_by("pk")


@administration.delete("/sign-in-links/{int:pk}", response={204: None})
def withdraw_sign_in_link(request: HttpRequest, pk: int) -> None:
    get_object_or_404(SignInLink, pk=pk).delete()


@administration.get("/invitations", response=list[OpenInvitation])
def list_invitations(request: HttpRequest) -> QuerySet[Invitation]:
    return links.open_invitations().order_by("pk")


@administration.post("/invitations", response={201: Link})
def invite(request: HttpRequest, body: InvitationRequest) -> Status[Link]:
    admin = signed_in(request)
    email = valid(InvitationForm(body.model_dump()))["email"]
    url = links.invite(admin, body.role, email, links.site_address(request))
    return Status(201, Link(url=url))


@administration.delete("/invitations/{int:pk}", response={204: None})
def withdraw_invitation(request: HttpRequest, pk: int) -> None:
    get_object_or_404(Invitation, pk=pk).delete()


@administration.get("/settings", response=Settings, auth=needs(Role.ADMIN, Scope.API))
def read_settings(request: HttpRequest) -> SiteSettings:
    """They hold secrets, so a token that may only read is not enough."""
    return SiteSettings.current()


@administration.patch("/settings", response=Settings)
def change_settings(request: HttpRequest, change: SettingsChange) -> SiteSettings:
    site = SiteSettings.current()
    valid(SiteForm(model_to_dict(site) | change.model_dump(exclude_none=True), instance=site))
    site.save()
    return site


@administration.get("/notices", response=list[NoticeFacts])
def list_notices(request: HttpRequest) -> QuerySet[Notice]:
    """The latest emails and webhook posts, and what became of them."""
    return Notice.objects.order_by("-pk")[:NOTICES_LISTED]


@administration.post("/notices", response={202: None})
def try_the_webhook(request: HttpRequest) -> None:
    if not SiteSettings.current().webhook_url:
        raise BadInput("no-webhook", "No webhook is set.", "Set webhook_url in the settings.")
    notifications.send_test_webhook()


@administration.get("/disk", response=retention.DiskUse)
def read_disk_use(request: HttpRequest) -> retention.DiskUse:
    """The server's, in bytes. Each worker's is in the list of workers."""
    return retention.disk_use()

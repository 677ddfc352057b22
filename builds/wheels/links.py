"""A stored wheel's addresses, as one user should paste them."""

from urllib.parse import quote, urlsplit

from django.urls import reverse

from builds.accounts import tokens
from builds.errors import BadInput
from builds.models import Artifact, SiteSettings, User
from builds.wheels import install


def with_token(origin: str, user: User | None) -> str:
    """`https://HOST` with the user's download token, unless none is needed."""
    if user is None or SiteSettings.current().anonymous_downloads:
        return origin
    address = urlsplit(origin)
    return f"{address.scheme}://token:{tokens.install_token(user)}@{address.netloc}"


def snippet(wheel: Artifact, origin: str, user: User | None) -> install.Snippet:
    if wheel.target is None or not wheel.published:
        raise BadInput("not-published", f"{wheel.filename} is in no index.")
    server = with_token(origin, user)
    index = server + reverse("index:variant_root", args=[wheel.target.variant])
    # For a pinned version, uv takes the highest build tag even if that file is yanked.
    overtaken = Artifact.objects.filter(version=wheel.version, yanked=True).exists()
    file = server + quote(wheel.download_url) if overtaken else ""
    records = [wheel.verification, *(report.verification for report in wheel.reports.all())]
    exact = install.proven([record for record in records if record], wheel.recipe)
    return install.snippet(wheel.target.project, wheel.version, wheel.recipe, index, file, exact)

"""A stored wheel's addresses, as one user should paste them."""

from urllib.parse import quote, urlsplit

from django.urls import reverse

from builds.accounts import tokens
from builds.core.errors import BadInput
from builds.models import Artifact, SiteSettings, User
from builds.products.wheels import install_lines


def with_token(origin: str, user: User | None) -> str:
    """`https://HOST` with the user's download token, unless none is needed."""
    if user is None or SiteSettings.current().anonymous_downloads:
        return origin
    address = urlsplit(origin)
    return f"{address.scheme}://token:{tokens.install_token(user)}@{address.netloc}"


def snippet(wheel: Artifact, origin: str, user: User | None) -> install_lines.Snippet:
    if wheel.target is None or not wheel.published:
        raise BadInput("not-published", f"{wheel.filename} is in no index.")
    if wheel.yanked:
        raise BadInput("yanked", f"{wheel.filename} is yanked. {wheel.yank_reason}".strip())
    server = with_token(origin, user)
    index = server + reverse("index:variant_root", args=[wheel.target.variant])
    # A rebuild has the same version, so only its address says which file is meant.
    alike = Artifact.objects.filter(version=wheel.version, target__python=wheel.target.python)
    has_twin = alike.filter(published=True).exclude(pk=wheel.pk).exists()
    file = f"{server}{quote(wheel.download_url)}#sha256={wheel.sha256}" if has_twin else ""
    records = [wheel.verification, *(report.verification for report in wheel.reports.all())]
    exact = install_lines.proven([record for record in records if record], wheel.recipe)
    return install_lines.snippet(
        wheel.target.project, wheel.version, wheel.recipe, index, file, exact
    )

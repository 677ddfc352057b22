"""Where this machine may download from, and through which mirrors, proxies and authorities."""

import os
import re
from urllib.parse import urlsplit

from builds.connections import authorities, proxies
from builds.core.errors import BadInput, BuildFailure
from builds.core.settings import settings
from builds.worker.fetching import apt

AUTHORITY_VARIABLES = (
    "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
)  # fmt: skip


def rewrites() -> dict[str, str]:
    """TFWIZARD_MIRRORS: `FROM=TO` pairs of address prefixes, separated by spaces."""
    pairs = {}
    for pair in settings().mirrors.split():
        original, _, mirror = pair.partition("=")
        if not all(re.match(r"https?://[^/]", url) for url in (original, mirror)):
            raise BadInput(
                "bad-setting",
                f"TFWIZARD_MIRRORS holds {without_password(pair)!r}.",
                "Write each mirror as https://github.com/=https://mirror.example/github/.",
            )
        pairs[original] = mirror
    return pairs


def rewritten(url: str) -> str:
    for original, mirror in sorted(rewrites().items(), key=lambda pair: -len(pair[0])):
        if url.startswith(original):
            return mirror + url.removeprefix(original)
    return url


def is_allowed(url: str) -> bool:
    return not settings().registries_only or is_mirror(rewritten(url))


def allowed_address(url: str) -> str:
    """The address to ask for `url`, which is no registry's."""
    if is_allowed(url):
        return rewritten(url)
    raise BuildFailure(
        "download-not-allowed",
        f"{without_password(url)} is neither a package registry nor a configured mirror, "
        "and TFWIZARD_DOWNLOADS is `registries`.",
        "Name a mirror for it in TFWIZARD_MIRRORS, or import a bundle from `tfwizard mirror`.",
    )


def is_mirror(url: str) -> bool:
    if urlsplit(url).hostname in (None, "localhost", "127.0.0.1", "::1"):
        return True  # nothing leaves this machine
    mirrors = [*rewrites().values(), debian_mirror()]
    return any(url.startswith(mirror.rstrip("/") + "/") for mirror in mirrors if mirror)


def debian_mirror() -> str | None:
    return settings().debian_mirror.rstrip("/") or apt.debian_mirror()


def client_environment() -> dict[str, str]:
    """For pip, git and conda, which run outside the sandbox and obey the machine's settings."""
    foreign = ("TFWIZARD_", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX")
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(foreign) and name.lower() not in proxies.VARIABLES
    }
    if authorities.private_authority():
        env.update(dict.fromkeys(AUTHORITY_VARIABLES, str(authorities.bundle())))
    return env | proxies.environment()


def with_password_of(registry: str, url: str) -> str:
    """A registry's index names its files without the password that they too need."""
    account = re.match(r"(\w+://)[^/\s]+@([^/@\s]+)", registry)
    if account and url.startswith(origin := f"{account[1]}{account[2]}/"):
        return f"{account[0]}/{url.removeprefix(origin)}"
    return url


def without_password(url: str) -> str:
    return re.sub(r"(?<=://)[^/\s]+@", "", url)

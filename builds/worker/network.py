"""Where this machine may download from, and through which mirrors, proxies and authorities."""

import os
import re
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import certifi

from builds.environment import cache_folder, registries_only, setting
from builds.errors import BadInput, BuildFailure
from builds.worker.cache import key

APT_FOLDER = Path("/etc/apt")
PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy", "all_proxy")
AUTHORITY_VARIABLES = (
    "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
)  # fmt: skip


def rewrites() -> dict[str, str]:
    """TFWIZARD_MIRRORS: `FROM=TO` pairs of address prefixes, separated by spaces."""
    pairs = {}
    for pair in setting("MIRRORS").split():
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


def allowed_address(url: str) -> str:
    """The address to ask for `url`, which is no registry's."""
    address = rewritten(url)
    if not registries_only() or is_mirror(address):
        return address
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
    if chosen := setting("DEBIAN_MIRROR"):
        return chosen.rstrip("/")
    files = [APT_FOLDER / "sources.list", *sorted(APT_FOLDER.glob("sources.list.d/*"))]
    for file in files:
        if file.suffix not in (".list", ".sources") or not os.access(file, os.R_OK):
            continue
        if found := _debian_address(file.read_text(errors="replace")):
            return found
    return None


def _debian_address(sources: str) -> str | None:
    """Vendors also serve folders named `debian`, but only Debian has a plain suite's `main`."""
    sources = re.sub(r"(?m)^\s*#.*\n?", "", sources)
    entries = re.findall(r"(?m)^\s*deb(?:-src)?\s.*$", sources) or [
        stanza for stanza in sources.split("\n\n") if not re.search(r"(?i)enabled:\s*no", stanza)
    ]
    for entry in entries:
        address = re.search(r"(https?://\S+/debian)/?(?:\s|$)", entry)
        key_file = re.search(r"(?i)signed-by[:=]\s*(\S+)", entry)
        is_debian_key = key_file is None or "debian-archive" in key_file[1]
        if address and is_debian_key and "main" in entry.split():
            return str(address[1])
    return None


def private_authority() -> Path | None:
    if not (name := setting("CA_BUNDLE")):
        return None
    path = Path(name).expanduser()
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise BadInput(
            "bad-setting",
            f"TFWIZARD_CA_BUNDLE ({path}) cannot be read: {error}.",
            "Name a file of certificates in PEM form.",
        ) from error
    return path


def authorities() -> Path | None:
    """One file with the machine's authorities and the private one, if there is one."""
    if (private := private_authority()) is None:
        return None
    system = ssl.get_default_verify_paths().cafile or certifi.where()
    text = f"{Path(system).read_text()}\n{private.read_text()}"
    combined = cache_folder() / "authorities" / f"{key(text)}.pem"
    if not combined.exists():
        combined.parent.mkdir(parents=True, exist_ok=True)
        draft = combined.with_suffix(f".{os.getpid()}")
        draft.write_text(text)
        draft.replace(combined)
    return combined


def tls_context() -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=authorities())
    if not context.get_ca_certs():  # python.org's builds for macOS trust nobody
        context.load_verify_locations(certifi.where())
    return context


def proxies() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.lower() in PROXY_VARIABLES}


def client_environment() -> dict[str, str]:
    """For pip, git and conda, which run outside the sandbox and obey the machine's settings."""
    foreign = ("TFWIZARD_", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX")
    env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    if bundle := authorities():
        env.update(dict.fromkeys(AUTHORITY_VARIABLES, str(bundle)))
    return env


def without_password(url: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]+@", "", url)

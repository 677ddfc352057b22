"""The certificate authorities to trust: the machine's own, and those of TFWIZARD_CA_BUNDLE."""

import os
import re
import ssl
import sys
from contextlib import suppress
from pathlib import Path

import certifi

from builds.core.errors import BadInput
from builds.core.folders import cache_folder
from builds.core.hashing import sha256_of
from builds.core.settings import settings

# A Python that is not the system's own, such as conda's, does not look here by itself.
SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
CERTIFICATE = re.compile(r"-----BEGIN [A-Z ]*CERTIFICATE-----[^-]+-----END [A-Z ]+-----")


def private_authority() -> Path | None:
    if not (name := settings().ca_bundle):
        return None
    path = name.expanduser()
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise BadInput(
            "bad-setting",
            f"TFWIZARD_CA_BUNDLE ({path}) cannot be read: {error}.",
            "Name a file of certificates in PEM form.",
        ) from error
    return path


def certificates() -> list[str]:
    """Each in PEM form, once."""
    paths = ssl.get_default_verify_paths()
    bundles = [paths.cafile, *(() if os.environ.get("SSL_CERT_FILE") else SYSTEM_BUNDLES)]
    found = [each for bundle in bundles if bundle for each in _read(Path(bundle))]
    # python.org's builds for macOS trust nobody, and Windows fetches a root only at its first use.
    found = found or _read(Path(certifi.where()))
    if paths.capath:
        found += [each for file in sorted(Path(paths.capath).glob("*.0")) for each in _read(file)]
    if sys.platform == "win32":
        stored = ssl.create_default_context().get_ca_certs(binary_form=True)
        found += [ssl.DER_cert_to_PEM_cert(each).strip() for each in stored]
    if private := private_authority():
        found += _read(private)
    return list(dict.fromkeys(found))


def bundle() -> Path:
    """One file with them all, for other programs."""
    text = "\n".join(certificates()) + "\n"
    file = cache_folder() / "authorities" / f"{sha256_of(text)[:20]}.pem"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.urandom(4).hex()}")
        draft.write_text(text)
        draft.replace(file)
    return file


def tls_context() -> ssl.SSLContext:
    return ssl.create_default_context(cafile=private_authority(), cadata="\n".join(certificates()))


def _read(file: Path) -> list[str]:
    with suppress(OSError):
        return CERTIFICATE.findall(file.read_text("ascii", errors="replace"))
    return []

"""Single packages from the npm registry, where Bazel's makers published 0.17 to 2.1."""

import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from builds.core.errors import BuildFailure
from builds.core.settings import settings
from builds.protocol.events import LockedPackage
from builds.worker.fetching import downloads, network
from builds.worker.run_context import RunContext
from builds.worker.storage import cache


def registry() -> str | None:
    """From our setting, or else from npm's own configuration."""
    chosen = settings().npm_registry or os.environ.get("NPM_CONFIG_REGISTRY", "")
    if not chosen and (npm := shutil.which("npm")):
        argv = [npm, "config", "get", "registry"]
        chosen = subprocess.run(argv, capture_output=True, text=True, check=False).stdout.strip()
    return chosen.rstrip("/") if re.match("https?://", chosen) else None


def has_registry() -> bool:
    chosen = settings().npm_registry or os.environ.get("NPM_CONFIG_REGISTRY")
    return bool(chosen or shutil.which("npm"))


def fetch(spec: str, context: RunContext) -> tuple[Path, LockedPackage]:
    name, _, version = spec.rpartition("@")

    def make(folder: Path) -> None:
        published = _published(name, version, context)
        url = network.without_password(published["tarball"])
        file = downloads.keep(_with_password(url), context, registry=True)
        _verify(file, published)
        pin = {"url": url, "sha256": file.parent.name}
        (folder / "npm.json").write_text(json.dumps(pin))

    lock = cache.entry("locks", cache.key("npm", spec), make, context)
    pin = json.loads((lock / "npm.json").read_text())
    file = downloads.download(_with_password(pin["url"]), pin["sha256"], context, registry=True)
    return file, LockedPackage(registry="npm", name=name, version=version, sha256=pin["sha256"])


def _with_password(url: str) -> str:
    return network.with_password_of(registry() or "", url)


def _published(name: str, version: str, context: RunContext) -> dict[str, str]:
    if (address := registry()) is None:
        raise BuildFailure(
            "tool-unavailable",
            f"{name} {version} comes from the npm registry, and this worker knows none.",
            "Install npm, or set TFWIZARD_NPM_REGISTRY.",
        )
    index = json.loads(downloads.read_text(f"{address}/{name}", context, registry=True))
    if version not in index["versions"]:
        raise BuildFailure(
            "tool-unavailable", f"The npm registry has no {name} {version}.", "Choose another."
        )
    published: dict[str, str] = index["versions"][version]["dist"]
    return published


def _verify(file: Path, published: dict[str, str]) -> None:
    if integrity := published.get("integrity"):
        algorithm, _, encoded = integrity.partition("-")
        expected = base64.b64decode(encoded).hex()
    else:
        algorithm, expected = "sha1", published["shasum"]
    with file.open("rb") as stream:
        if hashlib.file_digest(stream, algorithm).hexdigest() != expected:
            raise BuildFailure(
                "checksum-mismatch",
                f"{file.name} does not match the checksum in the npm registry.",
                "A proxy may have sent another file. Check it, then retry.",
            )

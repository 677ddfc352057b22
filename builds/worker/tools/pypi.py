"""Python packages, downloaded once by the target interpreter's own pip and then used offline."""

import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from builds.connections import authorities
from builds.core.errors import BuildFailure
from builds.core.hashing import sha256_of_file
from builds.protocol.events import LockedPackage
from builds.worker.fetching import downloads, network
from builds.worker.run_context import RunContext
from builds.worker.running.session import Session
from builds.worker.storage import cache
from builds.worker.tools import conda

UNTRUSTED = "CERTIFICATE_VERIFY_FAILED"
NETWORK_TROUBLE = re.compile(
    r"ConnectionError|Timeout|ProxyError|SSLError|50\d Server Error"
    r"|HTTP error (429|50\d)"
)
# Only pip's own log says this. To the user it reports that the package does not exist.
UNANSWERED = re.compile(r"Could not fetch URL (\S+): (?!40[34] |410 )(.*) - skipping")


def wheelhouse(
    python: Callable[[], Path], version: str, requirements: Sequence[str], context: RunContext
) -> Path:
    """A folder for `pip install --no-index --find-links`. `python` supplies that `version`."""

    def make(folder: Path) -> None:
        context.print(f"Downloading {', '.join(requirements)}")
        argv = ["download", "--prefer-binary", "--dest", str(folder), "--", *requirements]
        run_pip(python(), argv, context)

    name = cache.key(conda.MACHINE, version, sorted(requirements))
    return cache.entry("wheelhouses", name, make, context)


def locked(folder: Path) -> tuple[LockedPackage, ...]:
    packages = []
    for file in sorted(folder.iterdir()):
        if named := re.match(r"(.+?)-(\d[^-]*?)(?:-.*\.whl|\.tar\.gz|\.zip)$", file.name):
            sha256 = sha256_of_file(file)
            packages.append(
                LockedPackage(registry="pypi", name=named[1], version=named[2], sha256=sha256)
            )
    return tuple(packages)


def run_pip(
    python: Path,
    arguments: Sequence[str],
    context: RunContext,
    variables: Mapping[str, str] | None = None,
) -> None:
    """It may write bytecode: conda's is stale, and a sandbox could not refresh it."""
    env = {
        **network.client_environment(),
        "PYTHONNOUSERSITE": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_INPUT": "1",
        # A user's habits for their own environments do not apply to a toolchain.
        "PIP_REQUIRE_VIRTUALENV": "0",
        "PIP_USER": "0",
        **(variables or {}),
    }
    with Session(context) as session, tempfile.TemporaryDirectory() as scratch:
        (log := Path(scratch, "log")).touch()
        logging = [] if "--no-index" in arguments else ["--log", str(log)]
        argv = [str(python), "-m", "pip", *logging, *arguments]
        status, output = session.capture(argv, env=env, cwd=str(python.parent))
        if status and UNTRUSTED in output:
            # Before 24.2, pip never reads the system's store, where a company's root would be.
            env |= dict.fromkeys(network.AUTHORITY_VARIABLES, str(authorities.bundle()))
            status, output = session.capture(argv, env=env, cwd=str(python.parent))
        if status == 0:
            return
        unanswered = UNANSWERED.search(log.read_text(errors="replace"))
    context.print(network.without_password(output))
    last_line = network.without_password((output.strip().splitlines() or ["no output"])[-1])
    if UNTRUSTED in output:
        raise downloads.DownloadFailed("Python packages", f"pip said {UNTRUSTED}", transient=False)
    if unanswered:
        url, cause = unanswered.groups()
        raise downloads.DownloadFailed(url, cause[:300], transient=not cause.startswith("401"))
    if NETWORK_TROUBLE.search(output):
        raise downloads.DownloadFailed("Python packages", last_line, transient=True)
    raise BuildFailure(
        "python-packages-unavailable",
        f"pip failed: {last_line}",
        "Choose a Python that these packages support, or check pip's index on the worker.",
    )

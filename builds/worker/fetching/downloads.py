"""Files from the network, verified and kept by checksum."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import httpx

from builds.connections.transport import Transport
from builds.core.errors import BuildFailure
from builds.core.folders import cache_folder
from builds.core.hashing import sha256_of_file
from builds.core.settings import MB, settings
from builds.worker.fetching import network
from builds.worker.run_context import RunContext
from builds.worker.storage import cache

TRANSIENT_STATUSES = (408, 425, 429, 500, 502, 503, 504)
LEAST_BYTES_PER_SECOND = 1000
SPEED_WINDOW_SECONDS = 120


class DownloadFailed(BuildFailure):
    def __init__(self, url: str, cause: str, *, transient: bool) -> None:
        super().__init__(
            "tls-certificate" if "CERTIFICATE_VERIFY" in cause else "download-failed",
            f"Could not download {network.without_password(f'{url}: {cause}')}.",
            "Check the address, the proxy and TFWIZARD_CA_BUNDLE, or name a mirror in "
            "TFWIZARD_MIRRORS.",
        )
        self.url = url
        self.transient = transient and self.code == "download-failed"


def download(url: str, sha256: str, context: RunContext, *, registry: bool = False) -> Path:
    """The cached file with this checksum. Its folder is named by the checksum."""

    def make(folder: Path) -> None:
        _verify(_save(url, folder, context, registry), sha256, url)

    return next(cache.entry("downloads", sha256, make, context).iterdir())


def download_from_any(urls: Sequence[str], sha256: str, context: RunContext) -> Path:
    """As `download`, from the first of several addresses that has the file."""
    failures: list[BuildFailure] = []
    for url in urls:
        if not cache.location("downloads", sha256).is_dir():
            context.print(f"Fetching {network.without_password(url)}")
        try:
            return download(url, sha256, context)
        except BuildFailure as failure:
            failures.append(failure)
            if len(failures) < len(urls):
                context.print(failure.message)
    # A fault that may pass decides, so that the step is tried again.
    passing = (each for each in failures if isinstance(each, DownloadFailed) and each.transient)
    decisive = next(passing, failures[0])
    decisive.message = " ".join(failure.message for failure in failures)
    raise decisive


def download_unpinned(url: str, context: RunContext, *, checksum_url: str | None = None) -> Path:
    """For an address with no pinned checksum. The first one seen stands from then on."""

    def pin(folder: Path) -> None:
        if checksum_url:
            published = re.search(r"\b[0-9a-f]{64}\b", read_text(checksum_url, context))
            if not published:
                raise DownloadFailed(checksum_url, "it holds no SHA-256", transient=False)
            sha256 = published[0]
        else:
            sha256 = keep(url, context).parent.name
            context.print(f"No checksum is known for this address; pinning the one seen: {sha256}")
        (folder / "sha256").write_text(sha256)

    pinned = cache.entry("pins", cache.key(url), pin, context)
    return download(url, (pinned / "sha256").read_text(), context)


def keep(url: str, context: RunContext, *, registry: bool = False) -> Path:
    """Downloads whatever is at `url` now, and files it under its checksum."""
    with _scratch() as scratch:
        file = _save(url, scratch, context, registry)

        def move(folder: Path) -> None:
            file.rename(folder / file.name)

        return next(cache.entry("downloads", sha256_of_file(file), move, context).iterdir())


def read_text(url: str, context: RunContext, *, registry: bool = False) -> str:
    with _scratch() as scratch:
        return _save(url, scratch, context, registry).read_text(errors="replace")


def local_path(url: str) -> Path | None:
    if url.startswith("file://"):
        return Path(url2pathname(urlsplit(url).path))
    return None if "://" in url else Path(url)


@contextmanager
def _scratch() -> Iterator[Path]:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=cache_folder()) as folder:
        yield Path(folder)


def _verify(file: Path, expected: str, url: str) -> None:
    if (found := sha256_of_file(file)) != expected:
        raise BuildFailure(
            "checksum-mismatch",
            f"{network.without_password(url)} has SHA-256 {found}, but {expected} was expected.",
            "The file has changed, or a proxy sent another. Check it before you change the pin.",
        )


def _save(url: str, folder: Path, context: RunContext, registry: bool) -> Path:
    name = re.sub(r"[^\w.+~!-]", "_", unquote(urlsplit(url).path).rpartition("/")[2])
    file = folder / (name.strip(".")[-200:] or "download")
    if (path := local_path(url)) is not None:
        if not path.is_file():
            raise DownloadFailed(url, "there is no such file", transient=False)
        shutil.copyfile(path, file)
        return file
    address = network.rewritten(url) if registry else network.allowed_address(url)
    try:
        _stream(address, file, context)
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        cause = f"the server answered {status} {error.response.reason_phrase}"
        raise DownloadFailed(address, cause, transient=status in TRANSIENT_STATUSES) from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        transient = isinstance(error, httpx.TransportError)
        raise DownloadFailed(address, str(error) or repr(error), transient=transient) from error
    return file


def _stream(address: str, file: Path, context: RunContext) -> None:
    limit = settings().max_download_mb
    # Raw bytes: a server that labels a .tar.gz as gzip-encoded must not get it decoded.
    with (
        httpx.Client(transport=Transport(), follow_redirects=True, timeout=60) as client,
        client.stream("GET", address, headers={"Accept-Encoding": "identity"}) as response,
        file.open("wb") as out,
    ):
        response.raise_for_status()
        since, had = time.monotonic(), 0
        for chunk in response.iter_raw():
            context.check()
            out.write(chunk)
            if (seconds := time.monotonic() - since) > SPEED_WINDOW_SECONDS:
                if out.tell() - had < seconds * LEAST_BYTES_PER_SECOND:
                    raise DownloadFailed(address, "it is slower than 1 kB/s", transient=True)
                since, had = time.monotonic(), out.tell()
            if out.tell() > limit * MB:
                cause = f"it is larger than TFWIZARD_MAX_DOWNLOAD_MB ({limit})"
                raise DownloadFailed(address, cause, transient=False)

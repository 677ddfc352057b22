"""The team's remote cache and executor, as one attempt uses them. No build depends on the cache."""

import base64
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import unquote, urlsplit

import httpx
from packaging.version import Version

from builds.connections import authorities
from builds.core.settings import settings
from builds.plans.bazelrc import rc_line
from builds.plans.steps import literal
from builds.protocol.events import Recovered
from builds.recipes import credentials
from builds.recipes.recipe import Recipe
from builds.worker.source.files import Files

OPTIONS_FILE = "$WORK/remote.bazelrc"
ANSWER_SECONDS = 5
WATCH_EVERY_SECONDS = 15
REMOTE_FAILURES = (32, 34, 39)  # Bazel's exit codes
# What opens an HTTP/2 connection, and an empty SETTINGS frame. Any gRPC server replies to it.
HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"


def addresses(recipe: Recipe) -> tuple[str, str]:
    """Those of the cache and the executor that this recipe's build is told, or empty ones."""
    # Confined to registries, only a Bazel that can be told not to download gets a network.
    is_old = recipe.bazel is None or Version(recipe.bazel) < Version("4.0")
    if recipe.bazel is None or (is_old and settings().registries_only):
        return "", ""
    cache, executor = settings().remote_cache, settings().remote_executor
    if not recipe.runs_own_code:
        return cache, executor
    # Such a build could ignore its options, so it learns nothing that lets it write: no password,
    # and no address that needs none. An old Bazel that may not upload could not resume either.
    may_read = "@" in cache and not is_old
    return (credentials.bare(cache) if may_read else ""), ""


class RemoteCache:
    def __init__(self, recipe: Recipe, files: Files, announce: Callable[[Recovered], None]) -> None:
        self.recipe, self.files, self.announce = recipe, files, announce
        self.cache, self.executor = addresses(recipe)
        if self.cache or self.executor:
            self._write_options()
            line = rc_line("import", OPTIONS_FILE)
            files.write("$SRC/.bazelrc", line, append=True)

    def is_usable(self) -> bool:
        """Once it is not, the rest of the attempt goes without it."""
        if self.cache and _trouble(self.cache) and (trouble := _trouble(self.cache)):
            self.give_up(trouble)
        return bool(self.cache)

    def give_up(self, trouble: str) -> None:
        self.cache = ""
        self._write_options()
        message = f"The remote cache {trouble}, so the build goes on without it."
        self.announce(Recovered(kind="remote-cache", message=message))

    @contextmanager
    def watched(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Bazel would wait a minute for every action, on a cache that has stopped answering."""
        over = threading.Event()

        def watch() -> None:
            while self.cache and not over.wait(WATCH_EVERY_SECONDS):
                if not self.is_usable() and not over.is_set():
                    interrupt()

        thread = threading.Thread(target=watch, name="remote cache", daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def _write_options(self) -> None:
        content = rc_line("build", *self._options(Version(str(self.recipe.bazel))))
        self.files.write(OPTIONS_FILE, content)

    def _options(self, bazel: Version) -> Iterator[str]:
        # The folder's name tells this worker's own compiler from another's of the same version.
        yield "--action_env=TFWIZARD_TOOLS=$TOOLS"
        if self.cache:
            is_http = self.cache.startswith("http")
            name = "http_cache" if is_http and bazel < Version("0.25") else "cache"
            header = "cache_header" if self.executor and bazel >= Version("4.0") else "header"
            yield from _address_options(name, header, self.cache, bazel)
            if bazel < Version("3.0"):  # these cannot combine some remote caches with a local one
                yield "--disk_cache="
        if self.executor:
            header = "exec_header" if bazel >= Version("4.0") else "header"
            yield from _address_options("executor", header, self.executor, bazel)
            yield "--spawn_strategy=remote,local"  # TensorFlow's .bazelrc keeps every action here
        if self.recipe.runs_own_code:
            yield "--noremote_upload_local_results"
            if bazel < Version("6.0"):  # the default from 6; bazelbuild/bazel#15148
                yield "--incompatible_remote_results_ignore_disk"


def _address_options(name: str, header: str, address: str, bazel: Version) -> Iterator[str]:
    """Bazel repeats an address in its messages, so a password goes into a header."""
    account = credentials.ACCOUNT.search(address)
    if account and bazel >= Version("2.0"):
        user, _, password = account[1].partition(":")
        encoded = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()
        yield f"--remote_{header}=Authorization=Basic {encoded}"
        address = credentials.bare(address)
    yield f"--remote_{name}={literal(address)}"


def _trouble(address: str) -> str | None:
    """What is wrong with the cache, as words that follow its name. Like Bazel, it uses no proxy."""
    address = credentials.bare(address)
    try:
        if address.startswith(("http://", "https://")):
            transport = httpx.HTTPTransport(verify=authorities.tls_context())
            with httpx.Client(transport=transport, timeout=ANSWER_SECONDS) as client:
                answer = client.get(f"{address.rstrip('/')}/ac/{'0' * 64}")
            return f"answers {answer.status_code}" if answer.is_server_error else None
        return None if address.startswith("unix:") or _greets(address) else "does not answer"
    except (OSError, ValueError, httpx.HTTPError, httpx.InvalidURL):
        return "does not answer"


def _greets(address: str) -> bool:
    url = urlsplit(address if "://" in address else f"grpcs://{address}")
    with socket.create_connection((url.hostname, url.port or 443), ANSWER_SECONDS) as connection:
        if url.scheme == "grpc":
            connection.sendall(HTTP2_GREETING)
            return bool(connection.recv(1))
        with suppress(ssl.SSLError):  # an answer all the same, which is Bazel's to judge
            authorities.tls_context().wrap_socket(connection, server_hostname=url.hostname).close()
        return True

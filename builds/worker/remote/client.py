"""The worker's side of the HTTP interface."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Self, TypeVar
from urllib.parse import urlsplit

import httpx

from builds.connections import transport
from builds.core.errors import BadInput
from builds.core.keys import worker_key
from builds.core.settings import settings
from builds.core.values import Value
from builds.protocol import messages

Response = TypeVar("Response", bound=Value)


class ServerUnavailable(Exception):
    """The server cannot take this now, but may later."""


class RequestRejected(BadInput):
    """The server will never take this."""


class ServerClient:
    def __init__(self, url: str, token: str, key: str) -> None:
        self.url = url.rstrip("/")
        self._client = httpx.Client(
            base_url=f"{self.url}/{messages.PREFIX}/",
            headers={"Authorization": f"Bearer {token}", messages.KEY_HEADER: key},
            timeout=httpx.Timeout(60, connect=5),
            transport=transport.to_server(url),
        )

    @classmethod
    def from_settings(cls) -> Self:
        return cls(*_address_and_token(), worker_key())

    def close(self) -> None:
        self._client.close()

    def post(self, path: str, message: Value, answer: type[Response]) -> Response:
        with self._exchange("POST", path, message.model_dump_json().encode()) as response:
            return answer.model_validate_json(response.read())

    def put(self, path: str, offset: int, piece: bytes) -> int:
        """How many bytes the server has after this piece."""
        with self._exchange("PUT", f"{path}/{offset}", piece) as response:
            return messages.UploadOffset.model_validate_json(response.read()).size

    def download(self, path: str, destination: Path) -> None:
        with self._exchange("GET", path) as response, destination.open("wb") as file:
            file.writelines(response.iter_bytes())

    @contextmanager
    def _exchange(self, method: str, path: str, body: bytes = b"") -> Iterator[httpx.Response]:
        try:
            with self._client.stream(method, path, content=body) as response:
                if not response.is_success:
                    response.read()
                    raise _error(response)
                yield response
        except (httpx.HTTPError, ValueError) as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise ServerUnavailable(cause) from error


@cache  # a token file may be a pipe, which can be read only once
def _address_and_token() -> tuple[str, str]:
    url, file = settings().server_url, settings().token_file
    token = file.read_text(errors="replace").strip() if file else settings().token
    if not (token.isascii() and token.isidentifier()):
        raise BadInput(
            "bad-token",
            "That is not a token." if token else "TFWIZARD_TOKEN is not set.",
            "An admin makes a worker token on the server's Tokens page.",
        )
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url, token
    raise BadInput(
        "bad-server",
        f"{url!r} is not a server's address." if url else "No server is set.",
        "Give http://HOST:PORT, in --server or TFWIZARD_SERVER_URL.",
    )


def _error(response: httpx.Response) -> ServerUnavailable | RequestRejected:
    """Only the server's own rejections are final. A proxy's may end when it is put right."""
    try:
        body = response.json()
        rejection = RequestRejected(body["code"], body["message"], body["remedy"])
    except (ValueError, KeyError, TypeError):
        is_plain = response.headers.get("Content-Type", "").startswith("text/plain")
        detail = response.text[:300] if is_plain else response.headers.get("Location", "")
        status = f"HTTP {response.status_code} {response.reason_phrase}"
        return ServerUnavailable(f"{status} {detail}".strip())
    return ServerUnavailable(rejection.message) if response.is_server_error else rejection

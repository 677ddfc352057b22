"""The worker's side of the HTTP interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import httpx

from builds.connections import transport
from builds.core.errors import BadInput
from builds.core.values import Value
from builds.protocol import messages

Answer = TypeVar("Answer", bound=Value)


class Away(Exception):
    """The server cannot take this now, but may later."""


class Refused(BadInput):
    """The server will never take this."""


class Server:
    def __init__(self, url: str, token: str, key: str) -> None:
        self.url = url.rstrip("/")
        self._client = httpx.Client(
            base_url=f"{self.url}/{messages.PREFIX}/",
            headers={"Authorization": f"Bearer {token}", messages.KEY_HEADER: key},
            timeout=httpx.Timeout(60, connect=5),
            transport=transport.to_server(url),
        )

    def close(self) -> None:
        self._client.close()

    def post(self, path: str, message: Value, answer: type[Answer]) -> Answer:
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
            raise Away(str(error).partition("\n")[0] or type(error).__name__) from error


def _error(response: httpx.Response) -> Away | Refused:
    """Only the server's own refusals are final. A proxy's may end when it is put right."""
    try:
        said = response.json()
        refusal = Refused(said["code"], said["message"], said["remedy"])
    except (ValueError, KeyError, TypeError):
        is_plain = response.headers.get("Content-Type", "").startswith("text/plain")
        detail = response.text[:300] if is_plain else response.headers.get("Location", "")
        return Away(f"HTTP {response.status_code} {response.reason_phrase} {detail}".strip())
    return Away(refusal.message) if response.is_server_error else refusal

"""The real service, driven over HTTP as its users drive it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.comparing import require
from tests.fixtures.service import Service


class Ours:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.http = service.client()

    def submit(self, recipe: object, **options: object) -> tuple[int, float]:
        """The new build, and when it was submitted."""
        submitted = time.time()
        response = self.http.post(
            "/api/v1/builds", json={"recipe": recipe, "rebuild": True, **options}
        )
        require(response.status_code == 201, f"the build was not queued. {response.text}")
        return response.json()["id"], submitted

    def finish(self, pk: int, state: str = "succeeded") -> dict[str, Any]:
        """The last attempt's row. It waits on the event stream, as polling would cost CPU."""
        ended = False
        while not ended:  # the server ends a stream after a while
            with self.http.stream("GET", f"/live/builds/{pk}") as events:
                ended = "event: end" in events.iter_lines()
        self.service.wait(pk, state)
        attempt: dict[str, Any] = self.service.attempts(pk)[-1]
        return attempt

    def log_path(self, pk: int) -> Path:
        return Path(self.service.data, "logs", str(pk), "1.log")

    def seed(self, function: str, *arguments: object) -> Any:
        """Calls a function of tests/fixtures/seeding.py inside the service's database."""
        module = "__import__('importlib').import_module('tests.fixtures.seeding')"
        return self.service.django(f"{module}.{function}(*given)", given=arguments)


@contextmanager
def running(data: Path, *arguments: str, **settings: object) -> Iterator[Ours]:
    service = Service(data, *arguments, **{"SOURCE_ROOTS": data.parent, **settings})
    try:
        ours = Ours(service.start())
        with ours.http:
            yield ours
    finally:
        service.stop()

"""A server whose disk is full still hands out its wheels, and says what is wrong."""

import os

import pytest

from tests.fixtures.service import Service
from tests.fixtures.wheels import write_wheel

pytestmark = pytest.mark.full
RECIPE = {"recipe": 'tensorflow = "2.21.0"\npython = "3.11"\ncpu = "x86-64"'}


def test_downloads_work_and_writes_say_why_not(small_disk, tmp_path):
    (small_disk.from_outside / "data").mkdir()
    service = Service(small_disk.folder / "data", "--no-worker", prefix=small_disk.enter)
    try:
        with service.start().client() as api, write_wheel(tmp_path).open("rb") as file:
            wheel = api.post("/api/v1/wheels", files={"file": file}, data=RECIPE).json()
            unused = [{"Authorization": f"Bearer {service.token('pip')}"} for _ in range(2)]

            def still_serves(headers):
                assert api.get("/simple/tensorflow/", headers=headers).status_code == 200
                assert len(api.get(wheel["url"], headers=headers).content) == wheel["size"]
                health = api.get("/healthz")
                assert (health.status_code, health.json()["disk"]) == (503, False)

            small_disk.fill()
            still_serves(unused[0])
            for size in (10, 5_000_000):
                refused = api.post("/api/v1/uploads", files={"file": bytes(size)})
                assert (refused.status_code, refused.json()["code"]) == (507, "disk-full")
            assert "Traceback" not in service.command.output
            service.stop()
            small_disk.fill()
            service.start()
            still_serves(unused[1])
            assert "Traceback" not in service.command.output

            small_disk.free()
            assert api.get("/healthz").status_code == 200
            assert api.post("/api/v1/uploads", files={"file": b"graph"}).status_code == 201
    finally:
        service.stop()


def test_an_upload_needs_no_room_in_the_folder_for_temporary_files(small_disk, start_service):
    small_disk.fill()
    (small_disk.from_outside / "filler").write_bytes(bytes(62 * 2**20))
    env = {"TMPDIR": str(small_disk.folder)}
    with start_service("--no-worker", prefix=small_disk.enter, env=env).client() as api:
        assert api.post("/api/v1/uploads", files={"file": os.urandom(2**23)}).status_code == 201

"""Has a released tfwizard write a data folder and a backup, for the tests of upgrades.

In a checkout of that release: PYTHONPATH=. python write_data.py SCRATCH_FOLDER OUT_FOLDER
"""

import hashlib
import json
import shutil
import sys
import tarfile
from pathlib import Path

from tests.fixtures.service import Service, run_tfwizard
from tests.fixtures.trees import TinyTree
from tests.fixtures.wheels import write_wheel

TOKEN = "Planted0token"
PASSWORD = "a long enough phrase"


def use(service, scratch):
    tree = TinyTree(scratch / "tiny")
    archive = tree.pack(scratch / "tiny.tar.gz")
    source = {"archive": str(archive), "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}
    patched = tree.data(source=source, patches=[tree.greeting_patch('out << "greeting=own";')])
    service.wait(service.submit(patched))
    absent = {"archive": f"{service.url}/static/tf.tgz?token={TOKEN}", "sha256": "0" * 64}
    private = tree.data(source=absent)
    private["bazel_flags"] = [f"--remote_header=X-Key={TOKEN}"]
    service.wait(service.submit(private), "failed")
    service.django(f"User.objects.create_user('ada', role='builder', password={PASSWORD!r}).pk")
    with service.client() as api:
        for cpu in ("x86-64", "x86-64-v3"):
            files = {"file": write_wheel(scratch / cpu).open("rb")}
            recipe = json.dumps({"tensorflow": "2.21.0", "python": "3.11", "cpu": cpu})
            api.post("/api/v1/wheels", files=files, data={"recipe": recipe}).raise_for_status()
        api.patch("/api/v1/wheels/3", json={"yanked": True, "yank_reason": "Wrong sums"})
        api.post("/api/v1/uploads", files={"file": b"a graph"}).raise_for_status()
        api.post("/api/v1/presets", json={"title": "Ours", "recipe": private}).raise_for_status()
        return api.headers["Authorization"].split()[1]


def main(scratch, out):
    data = scratch / "data"
    service = Service(data, SOURCE_ROOTS=scratch).start()
    try:
        (out / "api-token").write_text(use(service, scratch))
    finally:
        service.stop()
    assert run_tfwizard("backup", scratch / "backup.zip", DATA=data)[0] == 0
    shutil.copyfile(scratch / "backup.zip", out / "backup.zip")
    with tarfile.open(out / "data.tar.xz", "w:xz") as tar:
        for path in sorted(data.iterdir()):
            if not path.name.startswith(("broker", "workspaces", "cache")):
                tar.add(path, path.name)


if __name__ == "__main__":
    main(*(Path(word).resolve() for word in sys.argv[1:]))

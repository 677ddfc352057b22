import os
import subprocess
import sys

from tests.service.composed import CHECKOUT


def manage(data, *words):
    argv = [sys.executable, CHECKOUT / "manage.py", *words]
    env = os.environ | {"TFWIZARD_DATA": str(data)}
    return subprocess.run(argv, env=env, capture_output=True, text=True)


def test_manage_py_restores_and_backs_up_and_shows_errors_plainly(tmp_path):
    data, released = tmp_path / "data", CHECKOUT / "tests/upgrade/5059b39/backup.zip"
    assert manage(data, "restore", released).stdout.startswith("Restored the backup of")
    assert manage(data, "backup", tmp_path / "again.zip").stdout.startswith("Saved")
    refused = manage(data, "restore", tmp_path / "again.zip")
    assert refused.returncode == 2 and refused.stderr.startswith("Error: ")

import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.artifacts.colleague import PYTHON, list_files
from tests.fixtures.wheels import write_wheel


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("colleague")
    venv.create(folder, symlinks=True)
    # The tests' own pip, which spares the seconds that installing another would take.
    pip = shlex.join([sys.executable, "-m", "pip", "--python", str(folder)])
    (folder / "bin" / "pip").write_text(f'#!/bin/sh\nexec {pip} "$@"\n')
    (folder / "bin" / "pip").chmod(0o755)
    return folder


@pytest.fixture
def shell(environment, tmp_path):
    """The colleague's usual index has a newer TensorFlow, and a package that prefers it."""
    public = tmp_path / "public"
    write_wheel(public / "tensorflow", version="2.22.0", tag="py3-none-any", code="which='public'")
    for version in ("2.21", "2.22"):
        requires = [f"tensorflow=={version}.*"]
        write_wheel(public / "addon", "addon", version, "py3-none-any", requires=requires)
    for project in public.iterdir():
        list_files(project)
    folders = [environment / "bin", Path(find_uv_bin()).parent, os.environ["PATH"]]
    env = {
        "PATH": os.pathsep.join(map(str, folders)),
        "HOME": str(tmp_path),
        "VIRTUAL_ENV": str(environment),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_INPUT": "1",
        "PIP_INDEX_URL": public.as_uri(),
        "UV_NO_CONFIG": "1",
        "UV_INDEX_URL": public.as_uri(),
    }

    def run(line, succeeds=True):
        argv = ["sh", "-c", line]
        done = subprocess.run(argv, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout.strip()

    yield run
    run("uv pip uninstall tensorflow tensorflow-cpu tf-nightly addon")


@pytest.fixture
def wheel_named(stored_wheel, transactional_db):
    return lambda which, **given: stored_wheel(code=f"which={which!r}", python=PYTHON, **given)

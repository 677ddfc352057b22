"""The lines of a wheel's page, run as they stand by real pip and uv."""

import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from uv import find_uv_bin

from builds.accounts import tokens
from builds.recipes.resolve import resolve
from builds.wheels import install, links, store
from tests.fixtures.wheels import write_wheel

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
SHOW = "python -c 'import tensorflow as tf; print(tf.which)'"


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
        page = "".join(f'<a href="{file.name}">{file.name}</a>' for file in project.iterdir())
        (project / "index.html").write_text(f"<!DOCTYPE html>{page}")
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
    run("uv pip uninstall tensorflow addon")


@pytest.fixture
def wheel_named(stored_wheel, transactional_db):
    return lambda which, **given: stored_wheel(code=f"which={which!r}", python=PYTHON, **given)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_line_installs_its_variant_and_passes_over_a_yanked_rebuild(
    installer, shell, live_server, viewer, wheel_named
):
    wheel_named("first", cpu="x86-64-v2")
    rebuilt = wheel_named("rebuilt", cpu="x86-64-v2")
    wheel_named("avx512", cpu="x86-64-v4")

    def installed_by(line):
        return shell(f"{line} >&2 && {SHOW} && uv pip uninstall tensorflow")

    def line():
        return getattr(links.snippet(rebuilt, live_server.url, viewer), installer)

    assert installed_by(line()) == "rebuilt"
    store.set_yanked(wheel_named("yanked", cpu="x86-64-v2"), True, "It leaks.")
    assert installed_by(line()) == "rebuilt"
    program = "uv pip" if installer == "uv" else "pip"
    index = links.snippet(rebuilt, live_server.url, viewer).index_url
    assert installed_by(f"{program} install --index-url {index} tensorflow") == "rebuilt"

    copied = line()
    tokens.revoke(viewer.tokens.all())
    shell(f"{copied} --no-cache-dir", succeeds=False)


def test_constraints_keep_pip_from_swapping_the_wheel(
    shell, live_server, viewer, viewer_client, wheel_named, tmp_path
):
    wheel = wheel_named("ours")
    shell(links.snippet(wheel, live_server.url, viewer).pip)
    saved = viewer_client.get(f"/wheels/{wheel.pk}/constraints.txt").content
    (tmp_path / "constraints.txt").write_bytes(saved)
    shell("pip install -c constraints.txt addon")
    assert shell(SHOW) == "ours"

    shell("uv pip uninstall addon && pip install addon")
    assert shell(SHOW) == "public"


def test_pip_is_told_to_trust_an_index_without_tls():
    def line(index, **answers):
        recipe = resolve({"tensorflow": "1.15", **answers})
        return install.snippet("tensorflow", "1.15.5+x", recipe, index).pip

    assert "--trusted-host forge " in line("http://token:secret@forge:8000/v/x/simple/")
    assert line("https://forge/").endswith(
        "/ tensorflow==1.15.5+x 'numpy<1.19' 'protobuf<3.20' 'h5py<3'"
    )
    assert '"numpy<1.19"' in line("https://forge/", platform="windows-x86_64")


def test_an_older_release_is_told_where_pip_put_cuda(shell, tmp_path):
    for library in ("cublas", "cudnn"):
        (tmp_path / "nvidia" / library / "lib").mkdir(parents=True)

    def lines(release):
        recipe = resolve({"tensorflow": release, "cuda": {}})
        return install.snippet("tensorflow", "1+x", recipe, "https://forge/").environment

    assert lines("2.15") == ""
    found = shell(f'{lines("2.13")}\necho "$LD_LIBRARY_PATH"')
    assert found == f"{tmp_path}/nvidia/cublas/lib:{tmp_path}/nvidia/cudnn/lib"

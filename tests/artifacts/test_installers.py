"""The lines of a wheel's page, run as they stand by real pip and uv."""

import os
import shlex
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from builds.accounts import tokens
from builds.artifacts import index, publication, store
from builds.models import Artifact
from builds.products.verification import Verification
from builds.products.wheels import install_lines, labelling
from builds.recipes import variants
from builds.recipes.resolve import resolve
from builds.worker.run_context import RunContext
from builds.worker.verify import emulation, packages, verify_file
from tests.artifacts.colleague import PYTHON, SHOW, list_files
from tests.fixtures.wheels import official, product_of, write_wheel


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
        return getattr(index.install_snippet(rebuilt, live_server.url, viewer), installer)

    assert installed_by(line()) == "rebuilt"
    publication.set_yanked(wheel_named("yanked", cpu="x86-64-v2"), True, "It leaks.", by=viewer)
    assert installed_by(line()) == "rebuilt"
    program = "uv pip" if installer == "uv" else "pip"
    url = index.install_snippet(rebuilt, live_server.url, viewer).index_url
    assert installed_by(f"{program} install --index-url {url} tensorflow") == "rebuilt"

    copied = line()
    tokens.revoke(viewer.tokens.all())
    shell(f"{copied} --no-cache-dir", succeeds=False)


def test_constraints_keep_pip_from_swapping_the_wheel(
    shell, live_server, viewer, viewer_client, wheel_named, tmp_path
):
    wheel = wheel_named("ours")
    shell(index.install_snippet(wheel, live_server.url, viewer).pip)
    saved = viewer_client.get(f"/wheels/{wheel.pk}/constraints.txt").content
    (tmp_path / "constraints.txt").write_bytes(saved)
    shell("pip install -c constraints.txt addon")
    assert shell(SHOW) == "ours"

    shell("uv pip uninstall addon && pip install addon")
    assert shell(SHOW) == "public"


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_line_holds_the_dependencies_that_passed_when_newer_ones_appear(
    installer, shell, live_server, viewer, recorded_build, tmp_path, monkeypatch
):
    def publish(version):
        project = tmp_path / "public/helper"
        write_wheel(project, "helper", version, "py3-none-any")
        list_files(project)

    publish("1.0")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "public/helper"))
    monkeypatch.setattr(emulation, "program", lambda recipe: None)
    build = recorded_build(tensorflow="2.21.0", python=PYTHON, cpu="x86-64-v2")
    plain = write_wheel(tmp_path, tag="py3-none-linux_x86_64", requires=["helper>=1"])
    wheel = labelling.apply(plain, tmp_path / "out", labelling.Stamp.of(build.recipe, "git:1"), 1)
    verification = verify_file(wheel, tmp_path / "scratch", RunContext())
    artifact = store.add(build, wheel, product_of(wheel, verification), publish=True)
    publish("2.0")
    shell(getattr(index.install_snippet(artifact, live_server.url, viewer), installer))
    version = shell("python -c 'import helper; print(helper.__version__)'")
    shell("uv pip uninstall helper")
    assert version == "1.0"


def test_a_record_without_versions_gets_the_catalogs_pins_until_a_verification_passes(
    stored_wheel, builder, viewer
):
    wheel = stored_wheel("not-run-here", tensorflow="2.16.2")
    del wheel.verification_data["installed"]  # as earlier releases stored it
    wheel.save()

    def beside():
        stored = Artifact.objects.get(pk=wheel.pk)
        return index.install_snippet(stored, "https://forge", viewer).requirements[1:]

    def report(status, *installed):
        publication.add_report(
            wheel, Verification(status=status, summary="", installed=installed), builder
        )

    report("not-run-here", "keras==3.14.0")
    report("verified", "keras==3.14.0", "numpy==2.0.0")  # by someone who did not name the recipe
    assert beside() == ("numpy<2", "keras<3.16")
    report("verified", "keras==3.15.1")
    report("verified", "keras==3.0.0")
    assert beside() == ("keras==3.15.1", "numpy<2")


@pytest.mark.full
@pytest.mark.parametrize("version", ["9.0.3", "19.2.3", "21.3.1"])
def test_old_pips_are_told_to_trust_an_index_without_tls(version, tmp_path):
    """pip trusts this machine anyway, so the index has another name and is its own proxy."""
    project = tmp_path / "simple/tensorflow"
    write_wheel(project, version="1.3.0+x", tag="py3-none-any")
    list_files(project)

    class Proxy(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(tmp_path / unquote(urlsplit(path).path).lstrip("/"))

    recipe = resolve({"tensorflow": "1.3.0"})
    line = install_lines.snippet(
        "tensorflow", "1.3.0+x", recipe, "http://forge.test:8000/simple/"
    ).pip
    words = shlex.split(line)[1 : -len(variants.requirements(recipe))]
    python = packages.find_python("3.6", RunContext()).with_pip
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            "PYTHONPATH": str(official(f"pip=={version}", "3.6")),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_INDEX_URL": (tmp_path / "empty").as_uri(),
            "PIP_TARGET": str(tmp_path / "site"),
            "HOME": str(tmp_path),
            "http_proxy": f"http://127.0.0.1:{server.server_port}",
        }
        done = subprocess.run(
            [python, "-m", "pip", *words], env=env, capture_output=True, text=True
        )
        server.shutdown()
    assert (tmp_path / "site/tensorflow").is_dir(), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("release", "cuda", "compiler", "libraries"),
    [
        # The folders of nvidia-cuda-nvcc-cu11 11.8.89 and nvidia-cuda-nvcc 13.0.88.
        ("2.13", "11.8", "cuda_nvcc", ["cublas", "cudnn"]),
        ("2.21", "13.0", "cu13", ["cu13", "cudnn"]),
        ("2.22", "13.0", "cu13", ["cu13", "cudnn"]),
    ],
)
def test_a_release_is_told_where_pip_put_cuda(shell, tmp_path, release, cuda, compiler, libraries):
    folders = [tmp_path / "nvidia" / name / "lib" for name in libraries]
    for folder in [*folders, tmp_path / "nvidia" / compiler / "nvvm/libdevice"]:
        folder.mkdir(parents=True)
    recipe = resolve({"tensorflow": release, "cuda": {"version": cuda}})
    lines = install_lines.snippet("tensorflow", "1+x", recipe, "https://forge/").environment
    found = shell(f'{lines}\nls "${{XLA_FLAGS#*=}}/nvvm" && echo "$LD_LIBRARY_PATH"')
    assert found.split() == ["libdevice", ":".join(map(str, folders))]

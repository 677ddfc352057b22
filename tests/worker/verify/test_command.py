"""`tfwizard verify`, and downloads from the real server."""

import json

import pytest
from click.testing import CliRunner

from builds.core.hashing import sha256_of_file
from tests.fixtures.wheels import shared_library, write_wheel
from tfwizard.cli import main

RECIPE = {"tensorflow": "2.21", "python": "3.11", "cpu": "x86-64-v2"}


def verify(*arguments, **env):
    return CliRunner().invoke(
        main, ["verify", *map(str, arguments)], env=env, catch_exceptions=False
    )


@pytest.mark.parametrize(
    ("wheel", "options", "cause"),
    [
        ({"name": "numpy"}, [], "neither TensorFlow nor"),
        ({"version": "0.1"}, [], "No recipe describes"),
        ({}, ["--cpu", "z80"], "cannot emulate the CPU 'z80'"),
        ({}, ["--cpu", "x86-64-v4"], "cannot emulate"),
        ({}, ["--recipe", "absent.toml"], "absent.toml"),
    ],
)
def test_bad_input_exits_2(tmp_path, wheel, options, cause):
    result = verify(write_wheel(tmp_path, **wheel), *options)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_wheel_for_another_system_exits_3_with_only_json(tmp_path):
    result = verify(write_wheel(tmp_path, tag="cp311-cp311-win_amd64"), "--json")
    assert (result.exit_code, json.loads(result.stdout)["status"]) == (3, "not-run-here")


def test_a_chosen_cpu_stands_in_for_the_real_one(tmp_path):
    library = shared_library('int add(int a, int b) { __asm__("vzeroupper"); return a + b; }')
    result = verify(write_wheel(tmp_path, files={"libadd.so": library}), "--cpu", "x86-64-v2")
    assert result.exit_code == 1 and "emulated Nehalem: It died of an illegal" in result.stdout


def test_a_smoke_test_elsewhere_completes_an_uploaded_wheels_record(service, tmp_path):
    plain = write_wheel(tmp_path, code=f"# {tmp_path}")
    with service.client() as api, plain.open("rb") as file:
        form = {"recipe": json.dumps(RECIPE)}
        uploaded = api.post("/api/v1/wheels", files={"file": file}, data=form).json()
    pk, url = uploaded["id"], uploaded["url"]
    with service.client("pip") as client:
        whole = client.get(url)
        rest = client.get(url, headers={"Range": "bytes=100-", "If-Range": whole.headers["ETag"]})
        beyond = client.get(url, headers={"Range": f"bytes={len(whole.content)}-"})
    assert (rest.status_code, rest.content, beyond.status_code) == (206, whole.content[100:], 416)
    fetched = tmp_path / uploaded["filename"]
    fetched.write_bytes(whole.content)
    assert sha256_of_file(fetched) == service.django("Artifact.objects.get(pk=pk).sha256", pk=pk)

    token = {"TFWIZARD_TOKEN": service.token("api")}
    stranger = verify(write_wheel(tmp_path / "other"), "--server", service.url, **token)
    assert stranger.exit_code == 2 and "has no wheel with the SHA-256" in stranger.stderr
    for file, options in ((plain, ("--recipe", "rtx-50")), (fetched, ())):
        result = verify(file, *options, "--server", service.url, **token)
        assert result.exit_code == 0, result.output
        assert service.django("Artifact.objects.get(pk=pk).status", pk=pk) == "verified"

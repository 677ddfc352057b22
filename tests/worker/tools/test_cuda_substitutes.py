"""A channel of our own, which has only some minor versions of CUDA whole."""

import json

import pytest

from builds.core.errors import BuildFailure
from builds.plans.planner import plan
from builds.plans.tools.cuda import PACKAGES
from builds.worker.run_context import RunContext
from builds.worker.tools.toolchains import with_available_cuda
from tests.recipes.judging import recipe


@pytest.fixture
def channel(served_folder, empty_cache, monkeypatch):
    folder, address = served_folder
    monkeypatch.setenv("TFWIZARD_CONDA_CHANNEL", address)

    def offer(*whole):
        packages = [("cudnn", "8.9", [])]
        for version in ("12.1", "12.2", "12.3", "12.4"):
            parts = [name for name in PACKAGES if version in whole or name != "libcurand-dev"]
            packages += [(name, version, [f"cuda-version {version}.*"]) for name in parts]
            packages.append(("cuda-version", version, []))
        common = {"build": "0", "build_number": 0, "subdir": "noarch", "sha256": "0" * 64}
        listed = {
            f"{name}-{version}-0.tar.bz2": {"name": name, "version": version, "depends": needs}
            | common
            for name, version, needs in packages
        }
        for subdir, held in (("noarch", listed), ("linux-64", {})):
            (folder / subdir).mkdir()
            (folder / subdir / "repodata.json").write_text(json.dumps({"packages": held}))

    return offer


def chosen(**cuda):
    return with_available_cuda(recipe("2.17", cuda=cuda), plan, RunContext()).cuda.version


@pytest.mark.parametrize(
    ("whole", "version"),
    [(["12.2", "12.3"], "12.3"), (["12.1", "12.2", "12.4"], "12.2"), (["12.4"], "12.4")],
)
def test_the_default_gives_way_to_the_nearest_version_that_solves(channel, whole, version):
    channel(*whole)
    assert chosen() == version


def test_a_version_that_the_user_chose_stands(channel):
    channel("12.2")
    assert chosen(version="12.4") == "12.4"


def test_where_none_solves_the_failure_names_the_default(channel):
    channel()
    with pytest.raises(BuildFailure, match=r"cuda-version=12\.3"):
        chosen()

"""Cures that edit the source. Those of the presets are tried in tests/routes."""

import subprocess
from types import SimpleNamespace

import pytest

from builds.plans.planner import plan
from builds.recipes import failures
from builds.recipes.resolve import resolve
from tests.routes.plans import edited


@pytest.mark.parametrize(("release", "count"), [("2.11", 2), ("2.13", 3), ("2.14", 2), ("2.15", 1)])
def test_cstdint_goes_into_the_files_that_the_release_has(tmp_path, release, count):
    files = {
        edit.file: '#include "own.h"\n#include <vector>\n'
        for edit in failures.cures()["gcc13-cstdint"].edits
    }
    planned = plan(resolve({"tensorflow": release, "fixes": ["gcc13-cstdint"]}))
    assert sum("stdint" in text for text in edited(planned, tmp_path, files).values()) == count


def test_the_download_rule_renames_gettid_in_grpc_alone(tmp_path):
    rule = "def _tf_http_archive(ctx):\n    if ctx.attr.delete:\n        pass\n"
    planned = plan(resolve({"tensorflow": "1.14", "fixes": ["grpc-gettid"]}))
    [text] = edited(planned, tmp_path, {"third_party/repo.bzl": rule}).values()
    names = {"_execute_and_check_ret_code": lambda _, argv: subprocess.run(argv, cwd=tmp_path)}
    exec(text, names)  # this much Starlark is Python
    (tmp_path / "src/core").mkdir(parents=True)
    (source := tmp_path / "src/core/log.cc").write_text("gettid() sys_gettid()")

    seen = []
    for name in ("other", "grpc"):
        names["_tf_http_archive"](SimpleNamespace(attr=SimpleNamespace(name=name, delete=[])))
        seen.append(source.read_text())

    assert seen == ["gettid() sys_gettid()", "grpc_gettid() sys_gettid()"]

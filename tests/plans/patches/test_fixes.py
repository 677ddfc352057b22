"""Cures that edit the source. Those of the presets are tried in tests/plans/routes."""

import pytest

from builds import catalog
from builds.plans.planner import plan
from builds.recipes.resolve import resolve
from tests.plans.routes.plans import edited


@pytest.mark.parametrize(("release", "count"), [("2.11", 2), ("2.13", 3), ("2.14", 2), ("2.15", 1)])
def test_cstdint_goes_into_the_files_that_the_release_has(tmp_path, release, count):
    files = {
        edit.file: '#include "own.h"\n#include <vector>\n'
        for edit in catalog.cures()["gcc13-cstdint"].edits
    }
    others = dict.fromkeys(resolve({"tensorflow": release}).cures, False)
    planned = plan(resolve({"tensorflow": release, "fixes": ["gcc13-cstdint"], "cures": others}))
    assert sum("stdint" in text for text in edited(planned, tmp_path, files).values()) == count

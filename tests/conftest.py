"""Fixtures that several folders share are modules in tests/fixtures."""

from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.fixtures")  # before one of them imports another
pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).parent.glob("fixtures/*.py"))
]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """`make test-toolchains` vouches for every release, so a test that cannot run fails it."""
    report = yield
    if report.skipped and item.get_closest_marker("toolchains"):
        report.outcome = "failed"
        report.longrepr = f"It could not run: {report.longrepr[2]}"
    return report

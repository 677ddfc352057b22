"""A longer history must not make a page do more work. `make bench` has the times."""

import pytest
from django.db import connection

from tests.fixtures.seeding import paths_to_time, seed_history


def database_steps(client, path):
    """SQLite's own count of instructions, which load on the machine does not change."""
    hundreds = []
    connection.connection.set_progress_handler(lambda: hundreds.append(1), 100)
    try:
        assert client.get(path).status_code == 200, path
    finally:
        connection.connection.set_progress_handler(None, 0)
    return 100 * len(hundreds)


@pytest.mark.full
def test_ten_times_the_history_takes_no_more_work(viewer_client):
    paths = paths_to_time(seed_history(1000, 100))
    short = {path: database_steps(viewer_client, path) for path in paths}
    seed_history(10_000, 1000)
    long = {path: database_steps(viewer_client, path) for path in paths}
    # A rare filter fills its page only in the longer history, so the slowest page is the measure.
    assert max(long.values()) <= 2 * max(short.values()), f"{short}\n{long}"

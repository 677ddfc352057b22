"""Downloads and commands that fail, crawl or hang."""

import sys
import time
from contextlib import suppress

import pytest

from builds.core.errors import BuildFailure
from builds.worker.fetching import downloads
from builds.worker.run_context import RunContext
from builds.worker.running import commands
from builds.worker.running.session import Session
from tests.fixtures.networks import FileHandler, serving


class Trickling(FileHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        with suppress(OSError):
            for _ in range(200):
                self.wfile.write(b"x")
                time.sleep(0.02)


def test_each_download_has_its_own_retries(monkeypatch, tmp_path):
    monkeypatch.setattr(commands, "DOWNLOAD_PAUSES", (0, 0, 0))
    decider = commands.Recovery(RunContext(), lambda event: None)

    def is_retried(name):
        failure = downloads.DownloadFailed(f"https://example.org/{name}", "503", transient=True)
        return decider.next_try(failure, tmp_path / "output", 2) is not None

    assert [is_retried(name) for name in "abcd"] == [True] * 4
    assert [is_retried("a") for _ in range(3)] == [True, True, False]


def test_so_has_each_of_bazels(monkeypatch, tmp_path):
    monkeypatch.setenv("TFWIZARD_DOWNLOADS", "any")
    monkeypatch.setattr(commands, "DOWNLOAD_PAUSES", (0, 0, 0))
    decider = commands.Recovery(RunContext(), lambda event: None)

    def is_retried(name):
        (tmp_path / "output").write_text(
            f"ERROR: no such package '@{name}//': java.io.IOException: Error downloading "
            f"[https://example.org/{name}.zip] to /x/temp{time.time_ns()}/a.zip: Read timed out\n"
        )
        failure = commands.CommandFailed("compile-failed", "It failed.")
        return decider.next_try(failure, tmp_path / "output", 2) is not None

    assert [is_retried(name) for name in "abcd"] == [True] * 4
    assert [is_retried("a") for _ in range(3)] == [True, True, False]


def test_a_download_that_trickles_is_given_up_and_may_be_retried(empty_cache, monkeypatch):
    monkeypatch.setattr(downloads, "SPEED_WINDOW_SECONDS", 0.5, raising=False)
    with serving(Trickling) as server, pytest.raises(downloads.DownloadFailed) as failed:
        downloads.keep(f"{server.url}/slow", RunContext())
    assert failed.value.transient and "slower than" in failed.value.message


def printing(line):
    program = f"import time\nfor n in range(30): print(f{line!r}, flush=True); time.sleep(0.1)"
    with Session(RunContext()) as session:
        session.stall_seconds = 1.5
        return session.run([sys.executable, "-c", program], env={})


@pytest.mark.parametrize(
    "line",
    [
        "[120 / 900] Compiling a.cc; {n}s local ... (2 actions running)",
        "    Fetching https://example.org/a.zip; {n},024B ({n}.1%) {n}s",
    ],
)
def test_a_command_that_only_repeats_its_status_has_stalled(line):
    with pytest.raises(BuildFailure) as failed:
        printing(line)
    assert failed.value.code == "stalled"


def test_one_that_gets_on_has_not():
    assert printing("[{n} / 900] Compiling a.cc; 3s local") == 0


@pytest.mark.full
def test_a_compile_that_hangs_ends_at_the_stated_limit(build, tiny_tree, monkeypatch):
    monkeypatch.setenv("TFWIZARD_STALLED_AFTER_MINUTES", "1")
    tiny_tree.hook("compile", "sleep 400")
    outcome = build(tiny_tree.recipe(), until="compile").outcome
    assert outcome.code == "stalled" and "TFWIZARD_STALLED_AFTER_MINUTES" in outcome.remedy

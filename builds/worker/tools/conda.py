"""Packages from conda-forge, without root.

A set of specs is solved once, and that lock is kept. We download the archives ourselves, so that
mirrors, authorities and offline bundles work for them as for every other file.
"""

import contextvars
import json
import platform
import re
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from builds.core.errors import BuildFailure
from builds.core.folders import cache_folder
from builds.core.hashing import sha256_of_file
from builds.core.settings import MB, settings
from builds.protocol.events import LockedPackage
from builds.worker.fetching import downloads, network
from builds.worker.run_context import RunContext
from builds.worker.running.session import Session
from builds.worker.storage import cache

Record = dict[str, Any]  # a package as the channel's index describes it

ADDRESSES = ("url", "channel")  # the keys of a record that hold one
MACHINE = f"{sys.platform}-{platform.machine()}"


def solve(specs: Sequence[str], context: RunContext) -> list[Record]:
    def make(folder: Path) -> None:
        context.print(f"Choosing packages for {', '.join(specs)}")
        request = {
            "channel": settings().conda_channel,
            "mirrors": network.rewrites(),
            "specs": list(specs),
            "cache": str(cache_folder() / "conda-index"),
        }
        records = sorted(_ask_rattler(request, context), key=lambda record: record["name"])
        for record in records:  # a lock travels in bundles
            record.update({name: network.without_password(record[name]) for name in ADDRESSES})
        (folder / "conda.json").write_text(json.dumps(records))

    lock = cache.entry("locks", cache.key("conda", MACHINE, sorted(specs)), make, context)
    records: list[Record] = json.loads((lock / "conda.json").read_text())
    return records


def locked(records: Sequence[Record]) -> tuple[LockedPackage, ...]:
    return tuple(
        LockedPackage.model_validate({**record, "registry": "conda"}) for record in records
    )


def fetch(records: Sequence[Record], context: RunContext) -> dict[str, Record]:
    """Each record by the path of its archive."""

    def fetch_one(record: Record) -> str:
        url = network.with_password_of(settings().conda_channel, record["url"])
        return str(downloads.download(url, record["sha256"], context, registry=True))

    with ThreadPoolExecutor(4) as pool:
        paths = [pool.submit(contextvars.copy_context().run, fetch_one, each) for each in records]
        try:
            return {path.result(): record for path, record in zip(paths, records, strict=True)}
        finally:
            pool.shutdown(cancel_futures=True)


def install(
    records: Sequence[Record], prefix: Path, final_prefix: Path, context: RunContext
) -> None:
    """Installs into `prefix` for use at `final_prefix`, where it is about to be moved."""
    megabytes = sum(record.get("size", 0) for record in records) / MB
    context.print(f"Installing {len(records)} packages from conda-forge ({megabytes:.0f} MB)")
    request = {
        "archives": fetch(records, context),
        "prefix": str(prefix),
        "final_prefix": str(final_prefix),
        "cache": str(unpacked := cache_folder() / "conda-packages"),
    }
    with cache.exclusive(unpacked, context):
        for record in records:
            folder = unpacked / "{name}-{version}-{build}".format_map(record)
            if folder.is_dir() and not _is_as_packaged(folder):
                cache.remove_tree(folder)
                folder.with_name(f"{folder.name}.lock").unlink(missing_ok=True)
        _ask_rattler(request, context)


def _is_as_packaged(folder: Path) -> bool:
    """Tools are hard links to these files, so damage to a tool is damage here too."""
    try:
        paths = json.loads((folder / "info/paths.json").read_bytes())["paths"]
        files = [each for each in paths if each["path_type"] == "hardlink" and each.get("sha256")]
        return all(sha256_of_file(folder / each["_path"]) == each["sha256"] for each in files)
    except (OSError, ValueError, KeyError):
        return False


def program(spec: str, name: str, context: RunContext | None = None) -> Path:
    """The program `name` of the package `spec`, installed if need be."""
    context = context or RunContext()
    records = solve([spec], context)
    entry = f"{name}-{cache.key([record['sha256'] for record in records])}"
    if cache.is_recording():
        fetch(records, context)
    final = cache.location("programs", entry)
    prefix = cache.entry(
        "programs", entry, lambda new: install(records, new, final, context), context
    )
    return prefix / "bin" / name


def _ask_rattler(request: dict[str, Any], context: RunContext) -> Any:
    with tempfile.TemporaryDirectory() as scratch, Session(context) as session:
        question, answer = Path(scratch, "request.json"), Path(scratch, "answer.json")
        question.write_text(json.dumps(request))
        child = Path(__file__).with_name("conda_child.py")
        argv = [sys.executable, "-P", str(child), str(question), str(answer)]
        _, output = session.capture(argv, env=network.client_environment())
        reply = json.loads(answer.read_text()) if answer.exists() else {"message": output}
    if "result" in reply:
        return reply["result"]
    message = network.without_password(" ".join(reply["message"].split()))[:1000]
    if reply.get("error") == "GatewayError":
        is_final = re.search(r"\b40[1347] [A-Z]", message)
        raise downloads.DownloadFailed("the index of conda-forge", message, transient=not is_final)
    raise BuildFailure(
        "tool-unavailable",
        f"conda-forge cannot supply {', '.join(request.get('specs', ['the locked packages']))}: "
        f"{message}",
        "Choose another version, or install the tool on the worker.",
    )

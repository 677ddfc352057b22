"""py-rattler can crash as Python exits, so it runs here, in a process that skips finalisation.

Usage: conda_child.py REQUEST ANSWER, both JSON files.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

import rattler
from rattler.networking import RetryMiddleware


async def solve(request: dict[str, Any]) -> list[dict[str, Any]]:
    channel = rattler.Channel(request["channel"])
    home = channel.base_url
    # rattler's own mirror layer would drop the mirror's password.
    originals = [original for original in request["mirrors"] if home.startswith(original)]
    if original := max(originals, key=len, default=None):
        channel = rattler.Channel(request["mirrors"][original] + home.removeprefix(original))
    client = rattler.Client([RetryMiddleware()])
    # CUDA is compiled for other machines, so this one's driver must not limit the choice.
    overrides = rattler.VirtualPackageOverrides(cuda=rattler.Override.string("99"))
    records = await rattler.solve(
        [channel],
        request["specs"],
        gateway=rattler.Gateway(cache_dir=Path(request["cache"]), client=client),
        virtual_packages=rattler.VirtualPackage.detect(overrides),
    )
    found = [json.loads(record.to_json()) for record in records]
    if original:  # a lock outlives a mirror, so it names the channel itself
        for each in found:
            each.update(channel=home, url=f"{home}{each['subdir']}/{each['fn']}")
    return found


async def install(request: dict[str, Any]) -> None:
    records = []
    for archive, record in request["archives"].items():
        path = Path(archive)
        package = rattler.PackageRecord(
            name=record["name"],
            version=record["version"],
            build=rattler.BuildString(record["build"]),
            build_number=record["build_number"],
            subdir=record["subdir"],
            noarch=record.get("noarch"),
            depends=record.get("depends"),
            sha256=bytes.fromhex(record["sha256"]),
            python_site_packages_path=record.get("python_site_packages_path"),
        )
        channel = path.parent.as_uri()
        records.append(rattler.RepoDataRecord(package, path.name, path.as_uri(), channel))
    await rattler.install(
        records,
        request["prefix"],
        cache_dir=Path(request["cache"]),
        alternative_target_prefix=request["final_prefix"],
        execute_link_scripts=False,
        show_progress=False,
    )


def main(request_file: str, answer_file: str) -> None:
    request = json.loads(Path(request_file).read_text())
    try:
        work = solve(request) if "specs" in request else install(request)
        answer: dict[str, Any] = {"result": asyncio.run(work)}
    except Exception as error:
        answer = {"error": type(error).__name__, "message": str(error)}
    Path(answer_file).write_text(json.dumps(answer))
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])

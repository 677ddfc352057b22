"""Gives a wheel a name that no other bytes will ever have."""

import csv
import hashlib
import io
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from wheel.wheelfile import WheelFile

from builds.core.errors import BadInput
from builds.core.hashing import sha256_of, sha256_of_file
from builds.products.wheels import glibc
from builds.products.wheels.archive import (
    GLIBC_HEADER,
    MAX_NAME,
    STAMP_FILE,
    opened,
    read,
)
from builds.products.wheels.members import Copier, OnProgress, Row, new_entry, record_row

COPY_FORMAT = 3  # changes whenever `restamp` would write other bytes for the same wheel


def restamp(
    wheel: Path,
    folder: Path,
    *,
    label: str,
    number: int,
    stamp: bytes,
    on_progress: OnProgress = lambda share: None,
    sha256: str = "",
) -> Path:
    """Copies the wheel into `folder` with a local version label, a build tag and its glibc.

    The tag is `number`, which orders rebuilds for pip, and a hash of all that decides the copy's
    bytes. So two retries, or two servers that each have a build 12, still cannot share a name.
    """
    before = read(wheel)
    version = f"{before.version.public}+{label}"
    sha256 = sha256 or sha256_of_file(wheel)
    inputs = f"{sha256} {zlib.ZLIB_RUNTIME_VERSION} {COPY_FORMAT} ".encode() + stamp
    build_tag = f"{number}_{sha256_of(inputs)[:8]}"
    name, *_, python, abi, platform = wheel.stem.split("-")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft, info = Path(scratch, "wheel"), f"{name}-{version}.dist-info"
        with opened(wheel) as source, zipfile.ZipFile(draft, "w") as target:
            copier = Copier(source, target, on_progress, None if before.glibc else Path(scratch))
            left_out = {"METADATA", "WHEEL", STAMP_FILE, "RECORD"}
            record = list(_copy_members(copier, info, left_out))
            headers = {"Build": build_tag}
            if copier.glibc:
                headers[GLIBC_HEADER] = f"2.{copier.glibc}"
            if (tagged := glibc.platform_tag(platform, python, copier.glibc)) != platform:
                headers["Tag"] = f"{python}-{abi}-{tagged}"
            rewritten = {
                "METADATA": _with_headers(source, "METADATA", {"Version": version}),
                "WHEEL": _with_headers(source, "WHEEL", headers),
                STAMP_FILE: stamp,
            }
            for member, content in rewritten.items():
                target.writestr(entry := new_entry(f"{info}/{member}"), content)
                record.append(record_row(entry, hashlib.sha256(content).digest()))
            lines = io.StringIO()
            csv.writer(lines, lineterminator="\n").writerows([*record, (f"{info}/RECORD", "", "")])
            target.writestr(new_entry(f"{info}/RECORD"), lines.getvalue())
        filename = "-".join((name, version, build_tag, python, abi, f"{tagged}.whl"))
        if len(filename) > MAX_NAME:
            raise BadInput("bad-filename", f"{wheel.name} is too long a name to take a label.")
        return draft.replace(folder / filename)


def _with_headers(source: WheelFile, member: str, values: dict[str, str]) -> bytes:
    text: bytes = source.read(f"{source.dist_info_path}/{member}").replace(b"\r\n", b"\n")
    headers, gap, body = text.partition(b"\n\n")
    for name, value in values.items():
        line = f"{name}: {value}".encode()
        headers, replaced = re.subn(rb"(?mi)^%b:.*$" % name.encode(), line, headers)
        if not replaced:
            headers = headers.rstrip(b"\n") + b"\n" + line + (b"" if gap else b"\n")
    return headers + gap + body


def _copy_members(copier: Copier, info: str, left_out: set[str]) -> Iterator[Row]:
    source = copier.source
    folders = {
        source.dist_info_path: info,
        source.dist_info_path.removesuffix(".dist-info") + ".data": (
            info.removesuffix(".dist-info") + ".data"
        ),
    }
    for member in source.infolist():
        top, slash, rest = member.filename.partition("/")
        if not (member.is_dir() or (top == source.dist_info_path and rest in left_out)):
            yield copier.copy(member, folders.get(top, top) + slash + rest)

"""Gives a wheel a name that no other bytes will ever have. Needs no Django."""

import base64
import csv
import hashlib
import io
import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from wheel.wheelfile import WheelFile

from builds.errors import BadInput
from builds.wheels import glibc
from builds.wheels.archive import CHUNK, GLIBC_HEADER, MAX_NAME, STAMP_FILE, opened, read, sha256_of

ZIP64_FROM = 2**30
COPY_FORMAT = 3  # changes whenever `restamp` would write other bytes for the same wheel
OnProgress = Callable[[float], None]  # is told the share that is done, and may raise to stop it


def restamp(
    wheel: Path,
    folder: Path,
    *,
    label: str,
    number: int,
    stamp: bytes,
    on_progress: OnProgress = lambda share: None,
) -> Path:
    """Copies the wheel into `folder` with a local version label, a build tag and its glibc.

    The tag is `number`, which orders rebuilds for pip, and a hash of all that decides the copy's
    bytes. So two retries, or two servers that each have a build 12, still cannot share a name.
    """
    before = read(wheel)
    version = f"{before.version.public}+{label}"
    inputs = f"{sha256_of(wheel)} {zlib.ZLIB_RUNTIME_VERSION} {COPY_FORMAT} ".encode() + stamp
    build_tag = f"{number}_{hashlib.sha256(inputs).hexdigest()[:8]}"
    name, *_, python, abi, platform = wheel.stem.split("-")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft, info = Path(scratch, "wheel"), f"{name}-{version}.dist-info"
        with opened(wheel) as source, zipfile.ZipFile(draft, "w") as target:
            reader = _Reader(source, on_progress, None if before.glibc else Path(scratch))
            left_out = {"METADATA", "WHEEL", STAMP_FILE, "RECORD"}
            record = list(_copy_members(reader, target, info, left_out))
            headers = {"Build": build_tag}
            if reader.glibc:
                headers[GLIBC_HEADER] = f"2.{reader.glibc}"
            if (tagged := glibc.platform_tag(platform, python, reader.glibc)) != platform:
                headers["Tag"] = f"{python}-{abi}-{tagged}"
            rewritten = {
                "METADATA": _with_headers(source, "METADATA", {"Version": version}),
                "WHEEL": _with_headers(source, "WHEEL", headers),
                STAMP_FILE: stamp,
            }
            for member, content in rewritten.items():
                target.writestr(entry := _entry(f"{info}/{member}"), content)
                record.append(_row(entry, hashlib.sha256(content).digest()))
            lines = io.StringIO()
            csv.writer(lines, lineterminator="\n").writerows([*record, (f"{info}/RECORD", "", "")])
            target.writestr(_entry(f"{info}/RECORD"), lines.getvalue())
        filename = "-".join((name, version, build_tag, python, abi, f"{tagged}.whl"))
        if len(filename) > MAX_NAME:
            raise BadInput("bad-filename", f"{wheel.name} is too long a name to take a label.")
        return draft.replace(folder / filename)


class _Reader:
    """Reads each member once: to check it, to hash it, and to learn which glibc it needs."""

    def __init__(self, source: WheelFile, on_progress: OnProgress, scratch: Path | None) -> None:
        """Without `scratch`, libraries are not looked into."""
        self.source, self.on_progress, self.scratch = source, on_progress, scratch
        self.glibc = self._done = 0
        self._total = sum(member.file_size for member in source.infolist())

    def digest(self, member: zipfile.ZipInfo, copy: IO[bytes] | None = None) -> bytes:
        digest, library = hashlib.sha256(), None
        with ExitStack() as stack:
            content = stack.enter_context(self.source.open(member))
            chunk = content.read(CHUNK)
            if self.scratch and chunk.startswith(glibc.ELF):
                library = stack.enter_context(tempfile.TemporaryFile(dir=self.scratch))
            while chunk:
                digest.update(chunk)
                for file in filter(None, (copy, library)):
                    file.write(chunk)
                self._done += len(chunk)
                self.on_progress(self._done / self._total)
                chunk = content.read(CHUNK)
            if library:
                self.glibc = max(self.glibc, glibc.needed_by(library))
        return digest.digest()


def _with_headers(source: WheelFile, member: str, values: dict[str, str]) -> bytes:
    text: bytes = source.read(f"{source.dist_info_path}/{member}").replace(b"\r\n", b"\n")
    headers, gap, body = text.partition(b"\n\n")
    for name, value in values.items():
        line = f"{name}: {value}".encode()
        headers, replaced = re.subn(rb"(?mi)^%b:.*$" % name.encode(), line, headers)
        if not replaced:
            headers = headers.rstrip(b"\n") + b"\n" + line + (b"" if gap else b"\n")
    return headers + gap + body


def _copy_members(
    reader: _Reader, target: zipfile.ZipFile, info: str, left_out: set[str]
) -> Iterator[tuple[str, str, str]]:
    source = reader.source
    folders = {
        source.dist_info_path: info,
        source.dist_info_path.removesuffix(".dist-info") + ".data": (
            info.removesuffix(".dist-info") + ".data"
        ),
    }
    for member in source.infolist():
        top, slash, rest = member.filename.partition("/")
        if member.is_dir() or (top == source.dist_info_path and rest in left_out):
            continue
        entry = _entry(folders.get(top, top) + slash + rest)
        entry.external_attr = member.external_attr
        if member.compress_type == zipfile.ZIP_DEFLATED:
            digest = reader.digest(member)
            _copy_compressed(source, member, target, entry)
        else:  # whoever stored it as it is had a reason, and deflating takes minutes
            entry.compress_type, entry.file_size = zipfile.ZIP_STORED, member.file_size
            with target.open(entry, "w") as copy:
                digest = reader.digest(member, copy)
        yield _row(entry, digest)


def _copy_compressed(
    source: zipfile.ZipFile,
    member: zipfile.ZipInfo,
    target: zipfile.ZipFile,
    entry: zipfile.ZipInfo,
) -> None:
    """Compressing TensorFlow's libraries again would take minutes.

    zipfile cannot copy a member, so its bytes are stored, and then given their true header.
    """
    assert source.fp and target.fp
    source.fp.seek(member.header_offset + 26)  # the lengths of the name and of the extra field
    source.fp.seek(sum(struct.unpack("<HH", source.fp.read(4))), io.SEEK_CUR)
    is_large = max(member.file_size, member.compress_size) >= ZIP64_FROM
    entry.compress_type = zipfile.ZIP_STORED
    with target.open(entry, "w", force_zip64=is_large) as stream:
        left = member.compress_size
        while chunk := source.fp.read(min(left, CHUNK)):
            left -= stream.write(chunk)
    entry.compress_type, entry.CRC = member.compress_type, member.CRC
    entry.file_size = member.file_size
    target.fp.seek(entry.header_offset)
    target.fp.write(entry.FileHeader(is_large))


def _entry(name: str) -> zipfile.ZipInfo:
    """Neither the clock nor the operating system may show in the bytes."""
    entry = zipfile.ZipInfo(name)
    entry.create_system, entry.external_attr = 3, 0o100644 << 16
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


def _row(entry: zipfile.ZipInfo, digest: bytes) -> tuple[str, str, str]:
    encoded = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
    return entry.filename, f"sha256={encoded}", str(entry.file_size)

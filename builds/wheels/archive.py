"""Reads a wheel file, and gives it a name that no other bytes will ever have. Needs no Django."""

import base64
import csv
import hashlib
import io
import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from packaging.metadata import parse_email
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version
from wheel.wheelfile import WheelError, WheelFile

from builds.errors import BadInput

MAX_NAME = 240
MAX_MEMBERS = 200_000
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_METADATA_BYTES = 2**20
MAX_STAMP_BYTES = 16 * 2**20  # the recipe, with its patches
MAX_RECORD_BYTES = 64 * 2**20
STAMP_FILE = "tfwizard.json"
CHUNK = 2**20
ZIP64_FROM = 2**30
COPY_FORMAT = 2  # changes whenever `restamp` would write other bytes for the same wheel
# zipfile raises RuntimeError for encrypted members and for unknown compression.
DAMAGE = (
    WheelError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    ValueError,
    RuntimeError,
    csv.Error,
)


@dataclass(frozen=True)
class WheelInfo:
    project: str  # normalised
    version: Version
    tags: frozenset[Tag]
    requires_python: str
    requires: tuple[str, ...]
    metadata: bytes
    stamp: bytes | None  # what `restamp` was given
    is_retagged: bool = False  # its WHEEL file was edited after RECORD was written

    @property
    def python_tag(self) -> str:
        return ".".join(sorted({tag.interpreter for tag in self.tags}))

    def suits_python(self, python: str) -> bool:
        major, minor = python.split(".")[:2]
        names = {f"cp{major}{minor}", f"py{major}{minor}", f"py{major}"}
        return any(tag.interpreter in names for tag in self.tags)

    @property
    def python(self) -> str | None:
        """The one version of CPython that it is for, if it names one."""
        named = re.fullmatch(r"cp(\d)(\d+)", self.python_tag)
        return f"{named[1]}.{named[2]}" if named else None

    @property
    def platform(self) -> str | None:
        """As a recipe names it. None if the wheel suits any."""
        tag = min(tag.platform for tag in self.tags)
        known = {
            r"(many)?linux.*_x86_64": "linux-x86_64",
            r"(many)?linux.*_aarch64": "linux-aarch64",
            r"macosx.*_arm64": "macos-arm64",
            r"macosx.*_(x86_64|intel)": "macos-x86_64",
            r"win_amd64": "windows-x86_64",
        }
        names = (name for pattern, name in known.items() if re.fullmatch(pattern, tag))
        return None if tag == "any" else next(names, tag)


class _Members(WheelFile):  # type: ignore[misc]
    """pip does not hold WHEEL to RECORD, and upstream edited it by hand to publish 1.3.0."""

    def open(
        self, name: str | zipfile.ZipInfo, mode: Literal["r"] = "r", pwd: bytes | None = None
    ) -> IO[bytes]:
        is_exempt = getattr(name, "filename", name) == f"{self.dist_info_path}/WHEEL"
        return (zipfile.ZipFile if is_exempt else WheelFile).open(self, name, mode, pwd)

    @property
    def is_retagged(self) -> bool:
        try:
            with WheelFile.open(self, f"{self.dist_info_path}/WHEEL") as content:
                content.read()
        except WheelError:
            return True
        return False


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def opened(wheel: Path) -> Iterator[_Members]:
    """Every member that is read inside the block is checked against RECORD, except WHEEL."""
    try:
        parse_wheel_filename(wheel.name)
        with zipfile.ZipFile(wheel) as plain:
            _check_limits(plain.infolist())
        with _Members(wheel) as archive:
            yield archive
    except (*DAMAGE, KeyError) as error:
        raise BadInput(
            "bad-wheel",
            f"{wheel.name} is not a sound wheel: {error}.",
            "Use the file as the build wrote it, under the same name.",
        ) from error


def read(wheel: Path) -> WheelInfo:
    with opened(wheel) as archive:
        project, version, _, tags = parse_wheel_filename(wheel.name)
        metadata = archive.read(f"{archive.dist_info_path}/METADATA")
        fields, _ = parse_email(metadata)
        if Version(fields.get("version", "")) != version:
            raise ValueError(f"its METADATA gives the version {fields['version']}")
        SpecifierSet(fields.get("requires_python", ""))  # it goes into the index
        stamp = f"{archive.dist_info_path}/{STAMP_FILE}"
        return WheelInfo(
            project=project,
            version=version,
            tags=tags,
            requires_python=fields.get("requires_python", ""),
            requires=tuple(fields.get("requires_dist", ())),
            metadata=metadata,
            stamp=archive.read(stamp) if stamp in archive.namelist() else None,
            is_retagged=archive.is_retagged,
        )


def restamp(wheel: Path, folder: Path, *, label: str, number: int, stamp: bytes) -> Path:
    """Copies the wheel into `folder` with a local version label and a build tag.

    The tag is `number`, which orders rebuilds for pip, and a hash of all that decides the copy's
    bytes. So two retries, or two servers that each have a build 12, still cannot share a name.
    """
    version = f"{read(wheel).version.public}+{label}"
    inputs = f"{sha256_of(wheel)} {zlib.ZLIB_RUNTIME_VERSION} {COPY_FORMAT} ".encode() + stamp
    build_tag = f"{number}_{hashlib.sha256(inputs).hexdigest()[:8]}"
    name, *_, python, abi, platform = wheel.name.split("-")
    result = folder / "-".join((name, version, build_tag, python, abi, platform))
    if len(result.name) > MAX_NAME:
        raise BadInput("bad-filename", f"{wheel.name} is too long a name to take a label.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with opened(wheel) as source, zipfile.ZipFile(result, "w") as target:
            info = f"{name}-{version}.dist-info"
            rewritten = {
                "METADATA": _with_header(source, "METADATA", "Version", version),
                "WHEEL": _with_header(source, "WHEEL", "Build", build_tag),
                STAMP_FILE: stamp,
            }
            record = list(_copy_members(source, target, info, {*rewritten, "RECORD"}))
            for member, content in rewritten.items():
                record.append(_add(target, _entry(f"{info}/{member}"), io.BytesIO(content)))
            lines = io.StringIO()
            csv.writer(lines, lineterminator="\n").writerows([*record, (f"{info}/RECORD", "", "")])
            target.writestr(_entry(f"{info}/RECORD"), lines.getvalue())
    except BaseException:
        result.unlink(missing_ok=True)
        raise
    return result


def _check_limits(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_MEMBERS:
        raise ValueError(f"it holds more than {MAX_MEMBERS:,} files")
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GiB")
    if len({member.filename for member in members}) < len(members):
        raise ValueError("it holds two files of one name")
    held_in_memory = dict.fromkeys(("METADATA", "WHEEL"), MAX_METADATA_BYTES)
    held_in_memory |= {STAMP_FILE: MAX_STAMP_BYTES, "RECORD": MAX_RECORD_BYTES}
    for member in members:
        if member.header_offset < 0 or member.compress_type == zipfile.ZIP_BZIP2:
            # Either would be reported as a fault of the disk.
            raise ValueError(f"{member.filename} is not stored as a wheel's files are")
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise ValueError(f"{member.filename} lies outside it")
        limit = held_in_memory.get(path.name) if path.parent.suffix == ".dist-info" else None
        if limit and member.file_size > limit:
            raise ValueError(f"its {path.name} is larger than {limit // 2**20} MiB")


def _with_header(source: WheelFile, member: str, header: str, value: str) -> bytes:
    text: bytes = source.read(f"{source.dist_info_path}/{member}").replace(b"\r\n", b"\n")
    headers, gap, body = text.partition(b"\n\n")
    line = f"{header}: {value}".encode()
    headers, replaced = re.subn(rb"(?mi)^%b:.*$" % header.encode(), line, headers)
    if not replaced:
        headers = headers.rstrip(b"\n") + b"\n" + line + (b"" if gap else b"\n")
    return headers + gap + body


def _copy_members(
    source: WheelFile, target: zipfile.ZipFile, info: str, left_out: set[str]
) -> Iterator[tuple[str, str, str]]:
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
        with source.open(member) as content:
            if member.compress_type == zipfile.ZIP_DEFLATED:
                digest = hashlib.file_digest(content, "sha256").digest()
                _copy_compressed(source, member, target, entry)
                yield _row(entry, digest)
            else:
                entry.file_size = member.file_size
                yield _add(target, entry, content)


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


def _add(
    target: zipfile.ZipFile, entry: zipfile.ZipInfo, content: IO[bytes]
) -> tuple[str, str, str]:
    """Returns the row for RECORD. WheelFile would hold a library of a gigabyte in memory."""
    digest = hashlib.sha256()
    with target.open(entry, "w") as stream:
        while chunk := content.read(CHUNK):
            digest.update(chunk)
            stream.write(chunk)
    return _row(entry, digest.digest())


def _row(entry: zipfile.ZipInfo, digest: bytes) -> tuple[str, str, str]:
    encoded = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
    return entry.filename, f"sha256={encoded}", str(entry.file_size)

"""The oldest glibc that a Linux wheel runs on, and the tag that tells pip."""

import re
from typing import IO

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

ELF = b"\x7fELF"
WITH_RELR = 36  # the first whose loader reads packed relocations
OLDEST_TAGGED = 17
OLD_TAGS = {"manylinux1": 5, "manylinux2010": 12, "manylinux2014": 17}


def needed_by(library: IO[bytes]) -> int:
    """The N of glibc 2.N. Zero if it needs none, or is too damaged to say."""
    try:
        names = [
            version.name
            for section in ELFFile(library).iter_sections("SHT_GNU_verneed")
            if isinstance(section, GNUVerNeedSection)
            for _, versions in section.iter_versions()
            for version in versions
        ]
    except (ELFError, ValueError, OverflowError):
        return 0
    minors = [int(found[1]) for name in names if (found := re.match(r"GLIBC_2\.(\d{1,3})", name))]
    return max([0, *minors, WITH_RELR if "GLIBC_ABI_DT_RELR" in names else 0])


def minor_of(version: str) -> int:
    found = re.match(r"2\.(\d{1,3})", version)
    return int(found[1]) if found else 0


def stated_by(platform_tag: str) -> int:
    if found := re.match(r"manylinux_2_(\d{1,3})_", platform_tag):
        return int(found[1])
    return OLD_TAGS.get(platform_tag.partition("_")[0], 0)


def platform_tag(plain: str, python_tag: str, minor: int) -> str:
    """For a `linux_ARCH` tag, one that states the requirement, if that Python's pip can read it.

    Most such tags need pip 20.3. Python 3.8's pip knows that of 2.17, and older ones may not.
    """
    python = re.fullmatch(r"cp3(\d+)", python_tag)
    if not (minor and python and plain.startswith("linux_")):
        return plain
    arch, minor = plain.removeprefix("linux_"), max(minor, OLDEST_TAGGED)
    if int(python[1]) >= 9:
        return f"manylinux_2_{minor}_{arch}"
    return f"manylinux2014_{arch}" if (int(python[1]), minor) == (8, OLDEST_TAGGED) else plain

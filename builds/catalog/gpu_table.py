"""NVIDIA's GPUs and Jetson boards by name."""

from functools import cache

from builds.catalog.loading import Entry, Span, table
from builds.catalog.release_table import Release
from builds.core import versions


class JetPack(Entry):
    version: str  # the last of those that ship this CUDA and cuDNN
    l4t: Span
    ubuntu: str
    python: str
    cuda: str
    cudnn: str | None = None


class Board(Entry):
    name: str
    capability: str
    jetpacks: Span
    cpu: str

    @property
    def newest_jetpack(self) -> JetPack:
        return [pack for pack in jetpacks() if versions.within(pack.version, self.jetpacks)][-1]


@cache
def gpus() -> dict[str, str]:
    """Each GPU's compute capability, by name."""
    listed = table("gpus")["gpus"]
    return {name: capability for capability, names in listed.items() for name in names}


@cache
def boards() -> dict[str, Board]:
    return {name: Board(name=name, **row) for name, row in table("gpus")["boards"].items()}


@cache
def jetpacks() -> tuple[JetPack, ...]:
    """Oldest first."""
    return tuple(JetPack(version=name, **row) for name, row in table("gpus")["jetpacks"].items())


def jetpack_of(l4t: str) -> JetPack | None:
    return next((pack for pack in jetpacks() if versions.within(l4t, pack.l4t)), None)


def official_wheel_runs_on(release: Release, capability: str) -> bool:
    """Its PTX would in theory reach later families too, but they fail or compute wrongly."""
    lowest, *_, highest = release.official_capabilities
    last_family = versions.first(highest, 1)
    return versions.at_least(capability, lowest) and versions.at_most(capability, last_family)

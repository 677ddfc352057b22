"""What is known about the machine that will use a wheel. None or empty means unknown."""

from typing import Literal

from builds.recipes import versions
from builds.recipes.facts import Gpu
from builds.values import Value

System = Literal["linux", "macos", "windows"]


class Hardware(Value):
    system: System | None = None
    arch: str | None = None  # as `uname -m` prints it on Linux
    cpu: str | None = None  # the best -march name that the flags allow
    cpu_model: str | None = None
    cpu_flags: tuple[str, ...] = ()  # as /proc/cpuinfo names them
    gpus: tuple[Gpu, ...] = ()
    cuda: str | None = None  # the installed toolkit
    driver_cuda: str | None = None  # the newest CUDA that the driver supports
    driver: str | None = None
    cudnn: str | None = None
    jetpack: str | None = None
    virtual: bool = False
    notes: tuple[str, ...] = ()  # what could not be told, and how to find it out

    @property
    def capabilities(self) -> tuple[str, ...]:
        return tuple(
            sorted({gpu.capability for gpu in self.gpus if gpu.capability}, key=versions.numbers)
        )

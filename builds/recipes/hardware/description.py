"""What is known about the machine that will use a wheel. None or empty means unknown."""

from collections import Counter
from typing import Literal

from builds.core import versions
from builds.core.values import Value
from builds.recipes.facts import Gpu

System = Literal["linux", "macos", "windows"]
VECTOR_FLAGS = ("sse2", "sse4_1", "sse4_2", "avx", "avx2", "fma", "avx512f", "asimd", "sve")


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
    glibc: str | None = None  # "musl" where that is the C library
    pythons: tuple[str, ...] = ()
    virtual: bool = False
    notes: tuple[str, ...] = ()  # what could not be told, and how to find it out

    @property
    def capabilities(self) -> tuple[str, ...]:
        return tuple(
            sorted({gpu.capability for gpu in self.gpus if gpu.capability}, key=versions.numbers)
        )

    def facts(self) -> list[tuple[str, str]]:
        """A label and a value for each thing that is known."""
        vectors = [flag for flag in VECTOR_FLAGS if flag in self.cpu_flags]
        cards = Counter(f"{gpu.name} ({gpu.capability or 'unknown'})" for gpu in self.gpus)
        facts = {
            "System": " ".join(filter(None, (self.system, self.arch))),
            "Virtual machine": "yes" if self.virtual else None,
            "Processor": self.cpu_model,
            "CPU level": self.cpu,
            "Vector instructions": ", ".join(vectors),
            "GPU": ", ".join(f"{n} x {card}" if n > 1 else card for card, n in cards.items()),
            "Driver": self.driver,
            "Driver's newest CUDA": self.driver_cuda,
            "CUDA toolkit": self.cuda,
            "cuDNN": self.cudnn,
            "JetPack": self.jetpack,
            "glibc": self.glibc,
            "Python": ", ".join(self.pythons),
        }
        return [(label, value) for label, value in facts.items() if value]

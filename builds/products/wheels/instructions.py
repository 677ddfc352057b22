"""The CPU that a wheel needs, from the flags that it was compiled with.

Disassembly cannot tell: libraries carry AVX-512 kernels that they choose only at run time.
"""

from collections.abc import Iterable, Sequence

from builds import catalog

AVX512 = ("bw", "cd", "dq", "vl", "ifma", "vbmi", "er", "pf")
AVX512_UNDERSCORED = ("vnni", "bf16", "fp16", "vbmi2", "bitalg", "vpopcntdq", "vp2intersect")
# The compiler's -m name: the name in /proc/cpuinfo, then what the compiler turns on with it.
EXTENSIONS: dict[str, tuple[str, ...]] = {
    "sse3": ("pni",),
    "ssse3": ("ssse3", "sse3"),
    "sse4.1": ("sse4_1", "ssse3"),
    "sse4.2": ("sse4_2", "sse4.1", "popcnt"),
    "sse4": ("sse4_2", "sse4.1", "popcnt"),
    "sse4a": ("sse4a", "sse3"),
    "avx": ("avx", "sse4.2", "xsave"),
    "avx2": ("avx2", "avx"),
    "fma": ("fma", "avx"),
    "fma4": ("fma4", "avx", "sse4a"),
    "xop": ("xop", "fma4"),
    "f16c": ("f16c", "avx"),
    "avxvnni": ("avx_vnni", "avx2"),
    "avx512f": ("avx512f", "avx2"),
    "bmi": ("bmi1",),
    "lzcnt": ("abm",),
    "pclmul": ("pclmulqdq",),
    "rdrnd": ("rdrand",),
    "sha": ("sha_ni",),
    **{name: (name,) for name in ("popcnt", "xsave", "bmi2", "movbe", "aes", "cx16", "adx")},
    **{name: (name,) for name in ("gfni", "vaes", "vpclmulqdq", "rdseed")},
    **{f"amx-{name}": (f"amx_{name}",) for name in ("tile", "int8", "bf16")},
    **{f"avx512{name}": (f"avx512{name}", "avx512f") for name in AVX512},
    **{f"avx512{name}": (f"avx512_{name}", "avx512f") for name in AVX512_UNDERSCORED},
}
MSVC_LEVELS = {"/arch:avx": ("avx",), "/arch:avx2": ("avx2", "fma", "bmi", "bmi2")}
MSVC_LEVELS["/arch:avx512"] = (*MSVC_LEVELS["/arch:avx2"], *(f"avx512{x}" for x in AVX512[:4]))
# What follows a plus sign in an Arm name, such as armv8.2-a+fp16.
ARM_MODIFIERS = {
    "fp16": "asimdhp", "dotprod": "asimddp", "crc": "crc32", "crypto": "aes", "lse": "atomics",
    "sve": "sve", "sve2": "sve2", "bf16": "bf16", "i8mm": "i8mm",
}  # fmt: skip


def required_cpu(chosen: str, flags: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The CPU's name, and the extensions that the flags add to it. The last -march counts."""
    cpu = chosen
    added: list[str] = []
    for flag in flags:
        option, _, value = flag.partition("=")
        if option in ("-march", "-mcpu") and value:
            known = catalog.cpu(value)
            cpu = known.name if known and "+" not in value else value[:100]
        elif flag.startswith("-mno-"):
            added = [name for name in added if flag[5:] not in _with_implied(name)]
        elif flag.startswith("-m") and flag[2:] in EXTENSIONS:
            added.append(flag[2:])
        added += MSVC_LEVELS.get(flag.lower(), ())
    kept: list[str] = []
    for name in sorted(set(added), key=lambda name: (-len(_with_implied(name)), name)):
        if EXTENSIONS[name][0] not in required_flags(cpu, kept):
            kept.append(name)
    return cpu, tuple(sorted(kept))


def required_flags(cpu: str, extensions: Iterable[str] = ()) -> frozenset[str]:
    """As /proc/cpuinfo names them. A CPU that the catalog lacks contributes none."""
    known = catalog.cpu(cpu)
    names = {name for extension in extensions for name in _with_implied(extension)}
    modifiers = {ARM_MODIFIERS[word] for word in cpu.split("+")[1:] if word in ARM_MODIFIERS}
    return frozenset({EXTENSIONS[name][0] for name in names} | modifiers).union(
        known.flags if known else ()
    )


def _with_implied(name: str) -> set[str]:
    if name not in EXTENSIONS:
        return set()
    return {name}.union(*map(_with_implied, EXTENSIONS[name][1:]))

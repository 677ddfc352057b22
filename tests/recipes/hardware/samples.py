"""Small outputs in the shapes that the real programs print."""

BASELINE = "fpu de pse tsc msr pae mce cx8 apic cmov pat mmx fxsr sse sse2 syscall nx lm pni cx16"
NEHALEM = f"{BASELINE} ssse3 sse4_1 sse4_2 popcnt lahf_lm"
HASWELL = f"{NEHALEM} pclmulqdq fma movbe xsave avx f16c abm bmi1 avx2 bmi2"
SKYLAKE = f"{HASWELL} avx512f avx512dq avx512cd avx512bw avx512vl"


def lscpu(flags, model="Example CPU"):
    return (
        f"Architecture:   x86_64\nModel name:     {model}\nBogoMIPS: 1\nFlags:          {flags}\n"
    )


def smi(*names, header="Driver Version: 535.54.03   CUDA Version: 12.2", mode="Off"):
    rows = "".join(
        f"|   {index}  {name:<19} {mode} | 00000000:0{index}:00.0 Off |          N/A |\n"
        "| 30%   40C    P8    9W / 170W |      5MiB / 12288MiB |  0%  Default |\n"
        for index, name in enumerate(names)
    )
    process = "|    0   N/A  N/A      1234      G   /usr/lib/xorg/Xorg      4MiB |\n"
    return f"| NVIDIA-SMI 535.54.03   {header} |\n| GPU  Name  | Bus-Id |\n{rows}{process}"


def device_query(*devices, versions="12.4 / 11.8"):
    return "".join(
        f'Device {index}: "{name}"\n  CUDA Driver Version / Runtime Version   {versions}\n'
        f"  CUDA Capability Major/Minor version number:    {capability}\n"
        for index, (name, capability) in enumerate(devices)
    )


def tegra(release, revision, board):
    return f"# R{release} (release), REVISION: {revision}, GCID: 1, BOARD: {board}, EABI: aarch64\n"

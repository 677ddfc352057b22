"""The second and third steps: the CPU with the features, and the GPU."""

from builds import catalog
from builds.core import versions
from builds.recipes import lookup
from builds.recipes.recipe import Cuda
from builds.web.wizard.questions import Asker, Option, Question, Section, plain_options

BEST_KNOWN = {
    "3.0": "GTX 600", "3.5": "K40", "3.7": "K80", "5.0": "GTX 750", "5.2": "GTX 900",
    "5.3": "Nano, TX1", "6.0": "P100", "6.1": "GTX 10", "6.2": "TX2", "7.0": "V100",
    "7.2": "Xavier", "7.5": "RTX 20, T4", "8.0": "A100", "8.6": "RTX 30, A10", "8.7": "Orin",
    "8.9": "RTX 40, L4", "9.0": "H100", "10.0": "B200", "10.3": "B300", "11.0": "Thor",
    "12.0": "RTX 50", "12.1": "DGX Spark",
}  # fmt: skip


def cpu_sections(ask: Asker) -> list[Section]:
    arch = ask.recipe.target.arch
    known = sorted(catalog.cpus().values(), key=lambda cpu: not cpu.is_common)
    options = [
        Option(cpu.name, f"{cpu.name}: {cpu.label}", group="Levels" if cpu.is_common else "Models")
        for cpu in known
        if cpu.arch == arch
    ]
    options.append(Option("native", "native: whatever the worker has", group="Models"))
    help = "The oldest CPU that must run it. A newer level is faster, and crashes on older CPUs."
    general = [one for one in _features(ask) if not _is_for_gpus(one)]
    return [
        Section("Processor", [ask.select("cpu", "CPU", help, options)]),
        Section("Features", [ask.feature(one) for one in general if not one.feature.is_rare]),
        Section("More", [ask.feature(one) for one in general if one.feature.is_rare], True),
    ]


def gpu_sections(ask: Asker) -> list[Section]:
    cuda = ask.recipe.cuda
    help = "Compiles the kernels for NVIDIA GPUs, which makes the build several times longer."
    main, more = [ask.switch("cuda", "CUDA", help, cuda is not None)], []
    if cuda:
        main += [_toolkit(ask), _cudnn(ask, cuda), _capabilities(ask, cuda)]
        more += _cuda_details(ask)
    features = [one for one in _features(ask) if _is_for_gpus(one)]
    more += [ask.feature(one) for one in features if one.feature.is_rare]
    return [
        Section("NVIDIA", main),
        Section("Libraries", [ask.feature(one) for one in features if not one.feature.is_rare]),
        Section("More", more, is_folded=True),
    ]


def _features(ask: Asker) -> list[catalog.Question]:
    return list(lookup.questions(ask.recipe).values())


def _is_for_gpus(question: catalog.Question) -> bool:
    return question.feature.needs_cuda or question.feature.is_gpu_platform


def toolkits_for(release: catalog.Release) -> list[str]:
    """Newest first. Bazel downloads only the exact versions in a hermetic release's list."""
    return list(reversed(release.hermetic_cuda or list(catalog.toolkits())))


def _toolkit(ask: Asker) -> Question:
    tested, _ = ask.release.tested_cuda(ask.recipe.platform)
    help = f"The toolkit to compile with. This release was tested with {tested}."
    options = plain_options(toolkits_for(ask.release), "CUDA {}")
    return ask.select("cuda.version", "CUDA version", help, options)


def _cudnn(ask: Asker, cuda: Cuda) -> Question:
    _, tested = ask.release.tested_cuda(ask.recipe.platform)
    listed = ask.release.hermetic_cudnn or {tested, *(t.cudnn for t in catalog.toolkits().values())}
    options = []
    for version in sorted(listed, key=versions.numbers, reverse=True):
        span = catalog.toolkits_for_cudnn(version)
        suits = versions.within(cuda.version, span)
        why_not = None if suits else f"For CUDA {versions.describe(span)}."
        options.append(Option(version, f"cuDNN {version}", why_not=why_not))
    help = f"NVIDIA's library of neural-network kernels. This release was tested with {tested}."
    return ask.select("cuda.cudnn", "cuDNN version", help, options)


def _capabilities(ask: Asker, cuda: Cuda) -> Question:
    is_arm = ask.recipe.platform == "linux-aarch64"
    options = [
        Option(name, name, BEST_KNOWN.get(name, one.family))
        for name, one in catalog.capabilities().items()
        if name in cuda.capabilities or (name in BEST_KNOWN and (is_arm or not one.is_embedded))
    ]
    return ask.text(
        "cuda.capabilities",
        "Compute capabilities",
        "The GPU generations to compile for, as 8.6 or sm_86. Each adds to the time and the size.",
        default=ask.default("cuda.capabilities"),
        options=options,
        chosen=cuda.capabilities,
    )


def _cuda_details(ask: Asker) -> list[Question]:
    return [
        ask.select(
            "cuda.compiler",
            "CUDA compiler",
            "What compiles the kernels. nvcc accepts only host compilers that are older than it.",
            [Option("nvcc", "nvcc"), Option("clang", "Clang")],
            takes_other=False,
        ),
        ask.text(
            "cuda.path",
            "Installed toolkit",
            "A folder on the worker with CUDA and cuDNN, such as /usr/local/cuda. CUDA 12 and "
            "later need none.",
        ),
    ]

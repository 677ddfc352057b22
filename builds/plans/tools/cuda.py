"""The CUDA toolkit and cuDNN, for the releases in which Bazel does not download them."""

from builds import catalog
from builds.core import versions
from builds.plans.context import Context
from builds.plans.steps import Install, literal
from builds.plans.tools.compilers import setup_script

INSTALLED = "$TOOLS/cuda/toolkit"
USUAL_FOLDER = "/usr/local/cuda"
LICENCE = "https://docs.nvidia.com/deeplearning/cudnn/latest/reference/eula.html"
PACKAGES = (
    "cuda-nvcc-tools", "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-cudart-static", "cuda-cupti-dev",
    "cuda-cuobjdump", "cuda-nvprune", "cuda-nvml-dev", "cuda-driver-dev", "cuda-cccl",
    "libcublas-dev", "libcufft-dev", "libcurand-dev", "libcusolver-dev", "libcusparse-dev",
)  # fmt: skip


def folder(context: Context) -> str | None:
    cuda, platform = context.recipe.cuda, context.platforms.execution.name
    if cuda is None or context.release.cuda_scheme == "hermetic":
        return None
    if cuda.path:
        return literal(cuda.path)
    wanted = (("cuda", cuda.version), ("cudnn", cuda.cudnn))
    if all(catalog.conda_has(tool, version, platform) for tool, version in wanted):
        return INSTALLED
    toolkits = context.worker.cuda_toolkits if context.worker else {}
    return literal(toolkits.get(versions.series(cuda.version), USUAL_FOLDER))


def installs(context: Context) -> list[Install]:
    cuda = context.recipe.cuda
    if cuda is None or folder(context) != INSTALLED:
        return []
    step = Install(
        title=f"Install CUDA {cuda.version} and cuDNN {cuda.cudnn}",
        stage="toolchain",
        name="cuda",
        conda=(f"cuda-version={versions.series(cuda.version)}", f"cudnn={cuda.cudnn}", *PACKAGES),
        conda_alone=(_nvtx(cuda.version),),
        setup=setup_script("cuda", "Merge the packages into one toolkit folder"),
        licence=LICENCE,
    )
    return [step]


def _nvtx(version: str) -> str:
    """Only headers, which a mirror may not have for each minor version. Those up to 12.8 suit one
    another, and 12.9 renamed types that the headers of older CUPTIs use."""
    if versions.at_most(version, "12.8"):
        return "cuda-nvtx-dev <12.9"
    return f"cuda-nvtx-dev {versions.series(version)}.*"

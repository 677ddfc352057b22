"""The CUDA versions and capabilities that TensorFlow's CMakeLists.txt has no options for."""

from builds.core import versions
from builds.plans.patching import CMAKE
from builds.plans.steps import Edit
from builds.recipes.recipe import Cuda


def edits(tensorflow: str, cuda: Cuda) -> list[Edit]:
    """They must change together: the wheel checks some at import, and others at run time."""
    changes = _capabilities(cuda)
    if versions.within(tensorflow, "-1.4"):
        changes |= _library_versions(cuda)
    if versions.within(tensorflow, "1.4"):
        changes |= _build_information(cuda)
    return [
        Edit(
            title=f"Set {what} in CMakeLists.txt",
            stage="source",
            file=f"{CMAKE}/CMakeLists.txt",
            pattern=pattern,
            replacement=replacement,
            everywhere=True,
        )
        for what, (pattern, replacement) in changes.items()
    ]


def _capabilities(cuda: Cuda) -> dict[str, tuple[str, str]]:
    quote = r'\\"'  # one backslash in the file
    targets = ";".join(
        f"-gencode arch=compute_{each},code={quote}sm_{each},compute_{each}{quote}"
        for each in (capability.replace(".", "") for capability in cuda.capabilities)
    )
    listed = ",".join(f"CudaVersion({quote}{each}{quote})" for each in cuda.capabilities)
    return {
        "the -gencode list": (
            r"(?:^([ \t]*)set\(CUDA_NVCC_FLAGS .*-gencode .*\n)+",
            rf"\1set(CUDA_NVCC_FLAGS ${{CUDA_NVCC_FLAGS}};{targets})\n",
        ),
        "TF_EXTRA_CUDA_CAPABILITIES": (
            r"TF_EXTRA_CUDA_CAPABILITIES=[\d.,]+",
            f"TF_EXTRA_CUDA_CAPABILITIES={','.join(cuda.capabilities)}",
        ),
        "TF_CUDA_CAPABILITIES": (
            r"TF_CUDA_CAPABILITIES (?:CudaVersion\([^)]*\),?)+",
            f"TF_CUDA_CAPABILITIES {listed}",
        ),
    }


def _library_versions(cuda: Cuda) -> dict[str, tuple[str, str]]:
    series, cudnn = versions.series(cuda.version), versions.major(cuda.cudnn)
    return {
        "the CUDA to find": (r"find_package\(CUDA [\d.]+", f"find_package(CUDA {series}"),
        "TF_CUDA_VERSION": (r"(TF_CUDA_VERSION \W+)64_\d+", rf"\g<1>64_{_digits(cuda)}"),
        "TF_CUDNN_VERSION": (r"(TF_CUDNN_VERSION \W+)64_\d+", rf"\g<1>64_{cudnn}"),
    }


def _build_information(cuda: Cuda) -> dict[str, tuple[str, str]]:
    values = {
        "cudart_dll_name": f"cudart64_{_digits(cuda)}.dll",
        "cuda_version_number": versions.series(cuda.version),
        "cudnn_dll_name": f"cudnn64_{versions.major(cuda.cudnn)}.dll",
        "cudnn_version_number": versions.major(cuda.cudnn),
    }
    return {name: (rf"{name}=[\w.]+", f"{name}={value}") for name, value in values.items()}


def _digits(cuda: Cuda) -> str:
    return versions.series(cuda.version).replace(".", "")

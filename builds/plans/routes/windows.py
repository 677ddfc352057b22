"""What the two Windows routes share."""

from typing import NamedTuple

from builds.core import versions
from builds.plans import configuration
from builds.plans.steps import expand, literal
from builds.recipes.recipe import Cuda, Recipe

# Windows' own programs fail without these, so every command gets the machine's values.
SYSTEM_VARIABLES = (
    "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "OS", "TEMP", "TMP", "USERNAME",
    "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)",
    "PROCESSOR_ARCHITECTURE", "NUMBER_OF_PROCESSORS", "VS140COMNTOOLS",
    "BAZEL_SH", "BAZEL_VS", "BAZEL_VC",
)  # fmt: skip

PYTHON_HOME = "$TOOLS/python"
PYTHON = f"{PYTHON_HOME}/python.exe"


class VisualStudio(NamedTuple):
    number: int  # the product's own major version
    compilers: range  # the values of _MSC_VER
    cmake: str  # the release to install; an older CMake has no generator for it


VISUAL_STUDIOS = {
    "2015": VisualStudio(14, range(1900, 1910), "3.10"),
    "2017": VisualStudio(15, range(1910, 1920), "3.10"),
    "2019": VisualStudio(16, range(1920, 1930), "3.15"),
    "2022": VisualStudio(17, range(1930, 1950), "3.22"),
}


def search_path(*folders: str) -> str:
    """conda's Python finds its libraries only through PATH."""
    python = (PYTHON_HOME, f"{PYTHON_HOME}/Library/bin", f"{PYTHON_HOME}/Scripts")
    return ";".join([*python, *folders, "$HOST_PATH"])


def cuda_folder(cuda: Cuda) -> str:
    usual = f"{configuration.WINDOWS_CUDA}/v{versions.series(cuda.version)}"
    return literal(cuda.path or usual)


def notes(recipe: Recipe) -> list[str]:
    found = ["Windows limits the length of paths, so build in a short folder such as C:\\tf."]
    if recipe.cuda:
        folder = expand(cuda_folder(recipe.cuda), {})
        found.append(
            f"It expects CUDA {recipe.cuda.version} in {folder}, with the files of "
            f"cuDNN {recipe.cuda.cudnn} copied into it."
        )
    return found

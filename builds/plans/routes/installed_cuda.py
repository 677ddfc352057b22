"""Compares a Linux machine's own CUDA and cuDNN with the recipe, for releases up to 1.13.

Their configure looks only for library names, so headers of another cuDNN go unnoticed until the
wheel is imported.
"""

from builds.core import versions
from builds.plans.context import Context
from builds.plans.steps import Run, Step, Write, literal
from builds.plans.tools import cuda

PATH = "$WORK/compare-cuda.sh"
SCRIPT = r"""# compare-cuda.sh FOLDER CUDA CUDNN
same() {
  echo "$1 ${2:-of no known version}, says $4"
  case $2. in "$3".*) return ;; esac
  echo "error: The recipe asks for $1 $3." >&2
  exit 1
}
toolkit=$1/version.txt
if [ -f "$toolkit" ]; then
  same CUDA "$(sed -n 's/^CUDA Version //p' "$toolkit")" "$2" "$toolkit"
fi
for header in "$1/include/cudnn.h" /usr/include/cudnn.h; do
  [ -f "$header" ] || continue
  same cuDNN "$(awk '$1 == "#define" && $2 == "CUDNN_MAJOR" { print $3 }' "$header")" "$3" "$header"
  exit
done
echo "error: Cannot find cudnn.h in $1/include or /usr/include." >&2
exit 1
"""


def notes(context: Context) -> list[str]:
    wanted = context.recipe.cuda
    if not wanted or context.release.cuda_scheme != "explicit":
        return []
    return [
        f"The wheel imports only where cuDNN {versions.major(wanted.cudnn)} is installed too. "
        "Outside a Jetson, take cuDNN's library archive rather than its .deb."
    ]


def steps(context: Context) -> list[Step]:
    wanted, folder = context.recipe.cuda, cuda.folder(context)
    if not wanted or not folder or context.release.cuda_scheme != "explicit":
        return []
    numbers = (versions.series(wanted.version), str(versions.major(wanted.cudnn)))
    return [
        Write(title="Write compare-cuda.sh", stage="configure", path=PATH, content=literal(SCRIPT)),
        Run(
            title="Read the installed versions from version.txt and cudnn.h",
            stage="configure",
            argv=("sh", PATH, folder, *numbers),
            env={"PATH": "$HOST_PATH"},
            remedy="Unpack cuDNN's library archive, not its .deb, into the toolkit's folder.",
        ),
    ]

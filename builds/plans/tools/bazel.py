"""Bazel, from wherever this version is available. It always ends up in the folder LAUNCHER."""

import shlex

from builds import catalog
from builds.core import versions
from builds.plans.context import Context
from builds.plans.steps import Fetch, Install, Run, Write, literal

HOME = "$TOOLS/bazel"
LAUNCHER = f"{HOME}/launcher"
RELEASE_NAMES = {
    "linux-x86_64": "linux-x86_64",
    "linux-aarch64": "linux-arm64",
    "macos-x86_64": "darwin-x86_64",
    "macos-arm64": "darwin-arm64",
    "ios": "darwin-x86_64",
    "windows-x86_64": "windows-x86_64.exe",
}
SYSTEM = {"PATH": "$HOST_PATH"}

# Only the install base that conda-forge ships finds its libraries, and only at that depth. Bazel
# calls it corrupt unless its files are dated nine years ahead, which the package's no longer are.
REDATE = """\
set -eu
mkdir share/bazel/redated
cp -R share/bazel/install/*/ share/bazel/redated/base
find share/bazel/redated/base -type f -exec touch -t 209901010000 {} +
"""
# conda-forge's own wrapper splits arguments at spaces, and does not exec.
CONDA_LAUNCHER = """\
export JAVA_HOME="$home/lib/jvm"
[ "$*" = --version ] && exec "$home/bin/bazel-real" --version
exec "$home/bin/bazel-real" --install_base="$home/share/bazel/redated/base" "$@"
"""
# Up to 6.0, Bazel stops unless it can date its install base, and tools are read-only. So the build
# gets its own copy, at the same depth below the libraries.
COPYING_CONDA_LAUNCHER = """\
export JAVA_HOME="$home/lib/jvm"
[ "$*" = --version ] && exec "$home/bin/bazel-real" --version
set -e
copy="$HOME/.cache/bazel-$(cat "$home/share/bazel/redated/base/install_base_key")"
if [ ! -e "$copy/lib" ]; then
  rm -rf "$copy"
  mkdir -p "$copy/share/bazel"
  cp -R --preserve=mode,timestamps "$home/share/bazel/redated" "$copy/share/bazel/"
  ln -s "$home/lib" "$copy/lib"
fi
exec "$home/bin/bazel-real" --install_base="$copy/share/bazel/redated/base" "$@"
"""


def install(context: Context) -> Install:
    version, platform, worker = str(context.recipe.bazel), context.platforms.worker, context.worker
    origins = catalog.bazel_origins(version, platform.name)
    step = Install(title=f"Install Bazel {version}", stage="toolchain", name="bazel")
    if worker and version in worker.bazels and platform.system != "windows":
        own = launcher(f'exec {shlex.quote(worker.bazels[version])} "$@"\n')
        return step.model_copy(
            update={"title": f"Use the worker's Bazel {version}", "setup": (own,)}
        )
    if "conda" in origins:
        return step.model_copy(update=_from_conda(version))
    if "npm" in origins and (worker is None or worker.has_npm_registry):
        return step.model_copy(update=_from_npm(version))
    return step.model_copy(update=_from_releases(context))


def launcher(body: str) -> Write:
    start = '#!/bin/sh\nhome=$(cd "$(dirname "$0")/.." && pwd -P)\n'
    return Write(
        title="Write Bazel's launcher",
        stage="toolchain",
        path=f"{LAUNCHER}/bazel",
        content=literal(start + body),
        executable=True,
    )


def _run(title: str, *argv: str) -> Run:
    return Run(title=title, stage="toolchain", argv=argv, cwd=HOME, env=SYSTEM)


def _from_conda(version: str) -> dict[str, object]:
    script = f"{HOME}/redate.sh"
    setup = (
        Write(title="Write redate.sh", stage="toolchain", path=script, content=literal(REDATE)),
        _run("Date Bazel's install base into the future", "sh", script),
        launcher(CONDA_LAUNCHER if versions.at_least(version, "6.1") else COPYING_CONDA_LAUNCHER),
    )
    return {"conda": (f"bazel={version}",), "setup": setup}


def _from_npm(version: str) -> dict[str, object]:
    setup = (
        _run("Make Bazel executable", "chmod", "-R", "+x", "."),
        launcher('exec "$home"/bazel-*-linux-x86_64 "$@"\n'),
    )
    return {"npm": f"@bazel/bazel-linux_x64@{version}", "setup": setup}


def _from_releases(context: Context) -> dict[str, object]:
    version, platform = str(context.recipe.bazel), context.platforms.worker
    name = RELEASE_NAMES[platform.name]
    if platform.system == "windows":
        return {"setup": (_download(version, name, f"{LAUNCHER}/bazel.exe"),)}
    if context.bazel_is("0.15+"):
        return {"setup": (_download(version, name, f"{LAUNCHER}/bazel"),)}
    # Until then there was only an installer: a script with a zip archive at its end.
    unzip = ("-m", "zipfile", "-e", "installer.sh", "unpacked")
    setup = (
        _download(version, f"installer-{name}.sh", f"{HOME}/installer.sh"),
        _run("Unpack the installer", f"{HOME}/bin/python", *unzip),
        _run("Make Bazel executable", "chmod", "+x", "unpacked/bazel-real"),
        launcher(
            'export JAVA_HOME="$home"\n'
            '[ -d "$home/lib/jvm" ] && JAVA_HOME="$home/lib/jvm"\n'
            'exec "$home/unpacked/bazel-real" "$@"\n'
        ),
    )
    return {"conda": ("openjdk=8", "python=3.11"), "setup": setup}


def _download(version: str, name: str, into: str) -> Fetch:
    url = f"{catalog.BAZEL_RELEASES}/{version}/bazel-{version}-{name}"
    return Fetch(
        title=f"Fetch Bazel {version} from its makers",
        stage="toolchain",
        kind="file",
        url=url,
        sha256_url=f"{url}.sha256",
        into=into,
        executable=True,
    )

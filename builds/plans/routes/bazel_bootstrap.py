"""Bazel built from its own source, where it has no binary for the platform."""

from builds import catalog
from builds.plans.context import Context
from builds.plans.steps import Edit, Fetch, Install, Run, Write, literal
from builds.plans.tools import bazel

SOURCE = f"{bazel.HOME}/source"
SCRIPT = f"{bazel.HOME}/bootstrap.sh"
BUILD_TOOLS = ("openjdk=8", "python=2.7", "zip", "unzip")

BOOTSTRAP = """\
set -eu
for program in javac g++ zip unzip; do
  command -v "$program" >/dev/null || { echo "sh: $program: command not found" >&2; exit 127; }
done
home=$(cd .. && pwd)
[ ! -d "$home/lib/jvm" ] || export JAVA_HOME="$home/lib/jvm"
chmod -R u+w .
bash ./compile.sh
mv output/bazel "$home/bazel-real"
cd "$home"
chmod -R u+w source
rm -rf source
"""
# Such a Bazel holds no Java of its own.
LAUNCHER = """\
[ ! -x "$home/bin/java" ] || export JAVA_HOME="$home"
[ ! -d "$home/lib/jvm" ] || export JAVA_HOME="$home/lib/jvm"
exec "$home/bazel-real" "$@"
"""


def obtain(context: Context) -> Install:
    return install(context) if needs_bootstrap(context) else bazel.install(context)


def needs_bootstrap(context: Context) -> bool:
    version = str(context.recipe.bazel)
    is_installed = context.worker and version in context.worker.bazels
    return not is_installed and not catalog.bazel_origins(version, context.platforms.worker.name)


def notes(context: Context) -> list[str]:
    if not needs_bootstrap(context):
        return []
    needs = "a C++ compiler" if context.worker else "JDK 8, Python, a C++ compiler, zip and unzip"
    return [
        f"Bazel {context.recipe.bazel} has no binary for {context.platforms.worker.name}, so it is "
        f"compiled first, once. That needs {needs} on the machine."
    ]


def install(context: Context) -> Install:
    """A script takes the machine's Java, since a board that old may have no conda-forge."""
    version = context.recipe.bazel
    url = f"{catalog.BAZEL_RELEASES}/{version}/bazel-{version}-dist.zip"
    env = {"PATH": f"{bazel.HOME}/bin:$HOST_PATH", "HOME": SOURCE, "USER": "builder"}
    if context.bazel_is("0.20+"):  # or it downloads a Java for x86-64
        env["EXTRA_BAZEL_ARGS"] = "--host_javabase=@local_jdk//:jdk"
    setup = (
        Fetch(
            title=f"Fetch the source of Bazel {version}",
            stage="toolchain",
            url=url,
            sha256_url=f"{url}.sha256",
            strip_prefix="",
            into=SOURCE,
        ),
        *([_teach_aarch64()] if context.bazel_is("-0.4") else []),
        Write(
            title="Write bootstrap.sh", stage="toolchain", path=SCRIPT, content=literal(BOOTSTRAP)
        ),
        Run(
            title="Compile Bazel with its compile.sh",
            stage="toolchain",
            argv=("sh", SCRIPT),
            env=env,
            cwd=SOURCE,
            creates=(f"{bazel.HOME}/bazel-real",),
            remedy="Bazel of this age needs JDK 8 and a GCC of its time.",
        ),
        bazel.launcher(LAUNCHER),
    )
    return Install(
        title=f"Build Bazel {version} from source",
        stage="toolchain",
        name="bazel",
        conda=_packages(context) if context.worker else (),
        setup=setup,
    )


def _packages(context: Context) -> tuple[str, ...]:
    """macOS has zip, and conda-forge has no Python 2 for its Arm machines."""
    return BUILD_TOOLS if context.platforms.worker.system == "linux" else ("openjdk=8", "python")


def _teach_aarch64() -> Edit:
    return Edit(
        title="Add aarch64 to the ARM names in CPU.java",
        stage="toolchain",
        root=SOURCE,
        file="src/main/java/com/google/devtools/build/lib/util/CPU.java",
        anchor='ARM("arm"',
        pattern=r"ImmutableSet\.of\(",
        replacement=r'\g<0>"aarch64", ',
    )

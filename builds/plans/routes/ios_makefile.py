"""A static library for iOS through build_all_ios.sh, trimmed to one graph if there is one."""

import shlex
from dataclasses import replace

from builds import catalog
from builds.plans.context import Context
from builds.plans.patching import MAKEFILE
from builds.plans.routes import ios_architectures, macos_bazel
from builds.plans.steps import Edit, Fetch, Run, Stage, Step, Write, literal
from builds.recipes import lookup
from builds.recipes.recipe import Recipe, Upload

ENV = {"PATH": macos_bazel.HOST_PATH, "HOME": "$WORK/home"}
LIBRARY = f"{MAKEFILE}/gen/lib/libtensorflow-core.a"
GENERATOR = "tensorflow/python/tools:print_selective_registration_header"
OPS_HEADER = "tensorflow/core/framework/ops_to_register.h"
SELECTIVE_FLAGS = ("-DSELECTIVE_REGISTRATION", "-DSUPPORT_SELECTIVE_REGISTRATION")
SIMULATORS = ("i386", "x86_64")
CANARY = "#include <map>\n\nint main() { return std::map<int, int>().size(); }\n"


def steps(context: Context) -> list[Step]:
    recipe = context.recipe
    return [
        *ios_architectures.edits(recipe),
        *([_pass_flags()] if _flags(recipe) else []),
        *_preflight(recipe),
        *(_selective_registration(context, recipe.graph) if recipe.graph else ()),
        _compile(context),
        *_package(recipe),
    ]


def notes(context: Context) -> list[str]:
    recipe = context.recipe
    found = [
        "It needs Xcode with its iOS SDK, automake and libtool. The script downloads the "
        "dependencies.",
        "Link the whole archive (-force_load libtensorflow-core.a), or the app reports "
        '"No session factory registered".',
        "The iOS Makefile defines USE_GEMM_FOR_CONV, which speeds up Conv2D through Accelerate, "
        "and TF_LEAN_BINARY. Define both if you compile the sources elsewhere.",
    ]
    if not recipe.ios_architectures:
        found.append("Every architecture is built. One often suffices: set ios_architectures.")
    if recipe.graph:
        found.append(
            f"Only the operations of {recipe.graph.name} are compiled in. Listing them takes a "
            "Bazel build of much of TensorFlow for this Mac."
        )
    else:
        found.append("To trim the library to one model, give its GraphDef as the graph.")
    return found


def _flags(recipe: Recipe) -> list[str]:
    standard = [f"-std={recipe.cxx_standard}"] if recipe.cxx_standard else []
    return [*(SELECTIVE_FLAGS if recipe.graph else ()), *standard, *recipe.compiler_flags]


def _pass_flags() -> Edit:
    return Edit(
        title="Let build_all_ios.sh take more compiler flags",
        stage="source",
        file=f"{MAKEFILE}/build_all_ios.sh",
        pattern='"-O3',
        replacement='"-O3 ${EXTRA_OPTFLAGS}',
        everywhere=True,
    )


def _run(title: str, stage: Stage, *argv: str, **details: object) -> Run:
    return Run.model_validate({"title": title, "stage": stage, "argv": argv, "env": ENV, **details})


def _preflight(recipe: Recipe) -> list[Step]:
    canary = "$WORK/canary.cc"
    flags = [literal(flag) for flag in _flags(recipe)]
    return [
        *(
            _run(f"Look for {each.name}", "preflight", "which", each.name, remedy=each.reason)
            for each in lookup.programs(recipe)
        ),
        Write(title="Write canary.cc", stage="preflight", path=canary, content=CANARY),
        *(_try_architecture(name, canary, flags) for name in ios_architectures.built(recipe)),
    ]


def _try_architecture(name: str, canary: str, flags: list[str]) -> Run:
    """It links, as protobuf's configure does: a new Xcode still compiles for more than it links."""
    sdk, oldest_ios = "iphoneos", "-miphoneos-version-min=9.0"
    if name in SIMULATORS:
        sdk, oldest_ios = "iphonesimulator", "-mios-simulator-version-min=9.0"
    return _run(
        f"Try the compiler for {name}",
        "preflight",
        *("xcrun", "--sdk", sdk, "clang++", "-arch", name, oldest_ios),
        *(*flags, canary, "-o", "$WORK/canary"),
        remedy=f"Check the flags. If this Xcode no longer has {name}, list the other "
        "architectures in ios_architectures.",
    )


def _selective_registration(context: Context, graph: Upload) -> list[Step]:
    recipe = _for_the_mac(context.recipe)
    host = replace(context, recipe=recipe, platforms=catalog.BuildPlatforms.of(recipe.target, None))
    build = macos_bazel.bazel_build(host)
    form = "textproto" if graph.name.endswith((".pbtxt", ".txt")) else "rawproto"
    return [
        Fetch(
            title=f"Fetch {graph.name}",
            stage="source",
            kind="file",
            url=f"$UPLOADS/{graph.sha256}",
            sha256=graph.sha256,
            into="$WORK/graph",
        ),
        *macos_bazel.installs(host),
        *build.configure_steps(),
        build.build("Compile the generator of ops_to_register.h", "compile", f"//{GENERATOR}"),
        build.run(
            "Generate ops_to_register.h from the graph",
            "compile",
            f"$SRC/bazel-bin/{GENERATOR.replace(':', '/')}",
            *("--graphs=$WORK/graph", f"--proto_fileformat={form}"),
            stdout=f"$SRC/{OPS_HEADER}",
            remedy="Give a GraphDef that this release can read; a text one must end in .pbtxt.",
        ),
    ]


def _for_the_mac(recipe: Recipe) -> Recipe:
    """The generator runs here, and must see the kernels that the iOS Makefile compiles."""
    questions = catalog.questions(recipe.tensorflow, "macos-x86_64")
    return recipe.model_copy(
        update={
            "platform": "macos-x86_64",
            "route": "bazel",
            "cpu": "x86-64",
            "features": {name: False for name, each in questions.items() if each.is_offered},
            "cxx_standard": None,
            "compiler_flags": ("-DUSE_GEMM_FOR_CONV",),
        }
    )


def _compile(context: Context) -> Run:
    recipe = context.recipe
    env = ENV | {"JOB_COUNT": str(context.jobs)}
    if flags := _flags(recipe):
        # make expands the text once, and then a shell splits it.
        env["EXTRA_OPTFLAGS"] = literal(shlex.join(flags).replace("$", "$$"))
    if recipe.graph:  # or kernels for types other than float and int32 are left out
        env["ANDROID_TYPES"] = "-D__ANDROID_TYPES_FULL__"
    argv = ("bash", f"{MAKEFILE}/build_all_ios.sh", *ios_architectures.options(recipe))
    return _run("Compile", "compile", *argv, env=env, creates=(f"$SRC/{LIBRARY}",))


def _package(recipe: Recipe) -> list[Step]:
    protobuf = f"{MAKEFILE}/gen/protobuf_ios/lib"
    files = [LIBRARY, f"{protobuf}/libprotobuf.a", f"{protobuf}/libprotobuf-lite.a"]
    folders = ["tensorflow/core", f"{MAKEFILE}/downloads/protobuf/src"]
    if ios_architectures.has_nsync(recipe):
        files.append(f"{MAKEFILE}/downloads/nsync/builds/lipo.ios.c++11/nsync.a")
        folders.append(f"{MAKEFILE}/downloads/nsync/public")
    if recipe.graph:
        files.append(OPS_HEADER)
    headers = "$WORK/headers.txt"
    generated = ("gen/proto", "gen/proto_text")
    return [
        _run("Collect the libraries", "package", "cp", *files, "$OUT"),
        _run("List the headers", "package", "find", *folders, "-name", "*.h", stdout=headers),
        _pack("headers", "-T", headers, "third_party/eigen3"),
        _pack("generated-sources", "-C", MAKEFILE, *generated),
        _pack("core-sources", "tensorflow/core"),
        *(_pack(name, "-C", f"{MAKEFILE}/downloads", name) for name in ("eigen", "gemmlowp")),
    ]


def _pack(name: str, *members: str) -> Run:
    return _run(f"Pack {name}.tar.gz", "package", "tar", "-czf", f"$OUT/{name}.tar.gz", *members)

"""The ios preset. Its script runs on a small tree whose make and lipo only record their calls."""

import hashlib
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from builds.core.errors import BuildFailure
from builds.plans.routes.ios_architectures import PROTOBUF_FOLDERS
from tests.plans.routes.plans import compile_step, edited, preset_plan, write_tree

SAMPLES = Path(__file__).with_name("samples")
MAKE = "tensorflow/contrib/makefile"
ALLOCATOR = "tensorflow/core/common_runtime/bfc_allocator.h"
DEVICE = "tensorflow/core/framework/device_base.cc"
MADE = (
    "gen/proto/graph.pb.cc", "gen/proto_text/graph.pb_text.cc", "gen/lib/libtensorflow-core.a",
    "gen/protobuf_ios/lib/libprotobuf.a", "gen/protobuf_ios/lib/libprotobuf-lite.a",
    "downloads/nsync/builds/lipo.ios.c++11/nsync.a", "downloads/nsync/public/nsync.h",
    "downloads/protobuf/src/message.h",
)  # fmt: skip


def each(block):
    return "".join(block.format(name.upper(), folder) for name, folder in PROTOBUF_FOLDERS.items())


FILES = {
    f"{MAKE}/build_all_ios.sh": (SAMPLES / "build_all_ios.sh").read_text(),
    f"{MAKE}/download_dependencies.sh": (SAMPLES / "download_dependencies.sh").read_text(),
    f"{MAKE}/compile_nsync.sh": '#!/bin/bash\ndefault_ios_arch="i386 arm64"\n'
    'echo "nsync $default_ios_arch"\n',
    f"{MAKE}/configure": '#!/bin/sh\necho "protobuf $2"\n',
    f"{MAKE}/compile_ios_protobuf.sh": "#!/bin/bash\nLIBDIR=lib\n"
    + each("make distclean\n./configure \\\n--host=x \\\n--prefix=lib/{1} \\\n-z\nmake install\n")
    + "lipo \\\n"
    + each("${{LIBDIR}}/{1}/p.a \\\n")
    + "-create\n",
    f"{MAKE}/compile_ios_tensorflow.sh": "#!/bin/bash\nLIBDIR=lib\n"
    + each(
        'make -j"$JOB_COUNT" -f Makefile \\\nTARGET=IOS IOS_ARCH={0} OPTFLAGS="$1"\n'
        "if [ $? -ne 0 ]\nthen\n  exit 1\nfi\n"
    )
    + "lipo \\\n"
    + each("${{LIBDIR}}/ios_{0}/t.a \\\n")
    + "-create\n",
    "Makefile": 'all:\n\t@echo "$(IOS_ARCH) $$(show-arguments $(OPTFLAGS))"\n',
    f"{MAKE}/Makefile": "distclean install:\n\t@:\n",
    "third_party/eigen3/Eigen/Core": "",
    ALLOCATOR: "#if GNU\ngnu\n#elif defined(PLATFORM_WINDOWS)\nscan64\n#else\nloop\n#endif\n",
    "tensorflow/core/framework/device_attributes.pb.h": "struct DeviceAttributes { int x = 0; };\n",
    "tensorflow/core/framework/device_base.h": "struct DeviceAttributes;\n"
    "struct DeviceBase { const DeviceAttributes& attributes() const; };\n",
    DEVICE: '#include "tensorflow/core/framework/device_base.h"\nvoid fatal();\n'
    "const DeviceAttributes& DeviceBase::attributes() const {\n  fatal();\n}\n",
}
XCODE = dict.fromkeys(("xcrun", "automake", "libtool", "glibtoolize"), "#!/bin/sh\n") | {
    "lipo": '#!/bin/sh\necho "lipo $*"\n',
    "show-arguments": f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]))\n",
}


def test_one_architecture_is_built_and_every_part_delivered(bash_scripts, packed, tmp_path):
    eigen = packed({"top/origin": "override\n"})
    (bash_scripts.folder / (sha256 := hashlib.sha256(eigen).hexdigest())).write_bytes(eigen)
    flags = ["-DTEXT=$HOME `id` 'a b'"]
    planned = preset_plan(
        "ios",
        source={"folder": str(write_tree(tmp_path / "tree", FILES))},
        compiler_flags=flags,
        overrides=[{"name": "eigen_archive", "sha256": sha256, "strip_prefix": "top"}],
    )

    result = bash_scripts.run_plan(
        planned, PATH=f"{write_tree(tmp_path / 'xcode', XCODE)}:/usr/bin:/bin"
    )

    assert result.returncode == 0, result.said
    compiled = result.said.partition("== Compile\n")[2].partition("\n\n")[0]
    assert compiled.splitlines() == [
        "nsync arm64",
        "protobuf --prefix=lib/ios_arm64",
        "lipo lib/ios_arm64/p.a -create",
        f"ARM64 {json.dumps(['-O3', *flags])}",
        "lipo lib/ios_ARM64/t.a -create",
    ]

    def members(name):
        with tarfile.open(bash_scripts.out / f"{name}.tar.gz") as tar:
            return {each.name: tar.extractfile(each).read() for each in tar if each.isfile()}

    libraries = {path.name for path in bash_scripts.out.glob("*.a")}
    assert libraries == {"libtensorflow-core.a", "libprotobuf.a", "libprotobuf-lite.a", "nsync.a"}
    assert {ALLOCATOR, "third_party/eigen3/Eigen/Core"} <= members("headers").keys()
    assert DEVICE in members("core-sources").keys() - members("headers").keys()
    assert members("generated-sources").keys() == set(MADE[:2])
    assert members("eigen") == {"eigen/origin": b"override\n"}
    assert members("gemmlowp") == {"gemmlowp/origin": b"pinned\n"}


def test_the_two_fixes_let_the_sources_compile_for_windows(tmp_path):
    def compiles():
        argv = ["g++", "-I.", "-Werror=return-type", "-fsyntax-only", DEVICE]
        return subprocess.run(argv, cwd=tmp_path, capture_output=True).returncode == 0

    def branch(*defines):
        argv = ["cpp", "-P", "-DPLATFORM_WINDOWS", *defines, ALLOCATOR]
        return subprocess.check_output(argv, cwd=tmp_path, text=True).strip()

    write_tree(tmp_path, FILES)
    assert (compiles(), branch()) == (False, "scan64")
    edited(preset_plan("ios"), tmp_path, FILES)
    assert (compiles(), branch(), branch("-D_WIN64")) == (True, "loop", "scan64")


def test_an_architecture_that_xcode_no_longer_links_stops_preflight(bash_scripts, tmp_path):
    xcrun = '#!/bin/sh\ncase "$*" in *-fsyntax-only*) ;; *armv7s*) exit 1 ;; esac\n'
    programs = write_tree(tmp_path / "xcode", XCODE | {"xcrun": xcrun})
    source = {"folder": str(write_tree(tmp_path / "tree", FILES))}
    planned = preset_plan("ios", source=source, ios_architectures=[])

    result = bash_scripts.run_plan(planned, until="preflight", PATH=f"{programs}:/usr/bin:/bin")

    assert result.returncode != 0
    assert "no longer has armv7s" in result.said


def test_a_missing_anchor_names_the_file(tmp_path):
    changed = FILES | {DEVICE: FILES[DEVICE].replace("::attributes", "::renamed")}
    with pytest.raises(BuildFailure, match=r"device_base\.cc does not hold the anchor"):
        edited(preset_plan("ios"), tmp_path, changed)


def test_later_scripts_are_told_their_architectures(tmp_path):
    later = {"tensorflow": "1.12", "cures": {"device-attributes-return": False}}
    assert compile_step(preset_plan("ios", **later)).argv[-2:] == ("-a", "arm64")

    two = preset_plan("ios", **later, ios_architectures=["x86_64", "arm64"])
    variables = {
        "nsync": "default_ios_arch",
        "ios_protobuf": "BUILD_TARGET",
        "ios_tensorflow": "BUILD_TARGET",
    }
    files = {f"{MAKE}/compile_{name}.sh": f'{each}="i386"\n' for name, each in variables.items()}
    expected = {name: text.replace("i386", "arm64 x86_64") for name, text in files.items()}
    assert "-a" not in compile_step(two).argv
    assert edited(two, tmp_path, files) == expected

"""What is read from a wheel's libraries, on files from real compilers."""

import subprocess

import pytest

from builds.core.errors import BadInput
from builds.products.verification import Needs
from builds.recipes.recipe import Cuda, OldestSystem
from builds.recipes.resolve import resolve
from builds.worker.run_context import RunContext
from builds.worker.tools import conda
from builds.worker.verify import binaries, gpu
from tests.fixtures.wheels import linked_to, shared_library, write_wheel

GETTID = "int gettid(void); int add(int a, int b) { return a + b + !gettid(); }"  # glibc 2.30
KERNEL = ".version 7.8\n.target sm_{}\n.address_size 64\n.visible .entry nothing() {{ ret; }}\n"


@pytest.fixture
def libraries_of(tmp_path):
    def read(**files):
        return binaries.unpack(
            write_wheel(tmp_path, files=files), tmp_path / "libraries", RunContext()
        )

    return read


def needing(symbol_version, tmp_path):
    """A library that was linked against a libstdc++ with this version."""
    script, provider = tmp_path / "versions", tmp_path / "provider.so"
    script.write_text(f"{symbol_version} {{ global: newer; }};")
    options = f"-Wl,--version-script={script},-soname,libstdc++.so.6"
    provider.write_bytes(shared_library("int newer(void) { return 1; }", options))
    return shared_library("int newer(void); int f(void) { return newer(); }", "-xnone", provider)


def test_a_version_above_the_oldest_system_fails_unless_the_compiler_is_the_workers(libraries_of):
    required = binaries.RequiredVersions.of(
        libraries_of(core=shared_library(GETTID), notes=b"no library")
    )
    assert required.glibc == "2.30"
    failure = required.check(OldestSystem())
    assert failure.outcome == "failed" and "tensorflow/core needs glibc 2.30" in failure.detail
    assert required.check(OldestSystem(glibc="2.30")).outcome == "passed"
    assert required.check(None).outcome == "noted"


@pytest.mark.parametrize(
    ("symbol_version", "glibcxx", "outcome"),
    [
        ("GLIBCXX_3.4.9", "3.4.9", "passed"),
        ("GLIBCXX_3.4.26", "3.4.26", "failed"),
        ("CXXABI_1.3.13", "3.4.29", "failed"),
    ],
)
def test_both_version_sets_of_libstdcxx_count(
    libraries_of, tmp_path, symbol_version, glibcxx, outcome
):
    required = binaries.RequiredVersions.of(libraries_of(core=needing(symbol_version, tmp_path)))
    assert (required.glibcxx, required.check(OldestSystem()).outcome) == (glibcxx, outcome)


@pytest.mark.parametrize(
    ("option", "outcome"),
    [
        ("-rpath,$ORIGIN/..:/opt/toolchain/lib", "failed"),
        ("--disable-new-dtags,-rpath,/tfwizard/tools/gcc/lib", "failed"),
        ("-rpath,$ORIGIN/../opt/toolchain:/opt/toolchain-other", "passed"),
    ],
)
def test_a_path_into_the_toolchain_fails(libraries_of, option, outcome):
    libraries = libraries_of(core=shared_library("int x;", f"-Wl,{option}"))
    assert binaries.check_paths(libraries, ["/opt/toolchain"]).outcome == outcome


@pytest.mark.parametrize(
    ("soname", "answers", "own_compiler", "outcome"),
    [
        ("libiomp5.so", {"features": {"mkl": True}}, False, "failed"),
        ("libgomp.so.1", {}, False, "noted"),
        ("libcudart.so.12", {}, False, "failed"),
        ("libcudart.so.12", {"cuda": {}}, False, "noted"),
        # The machine has this one, since Git needs it.
        ("libpcre2-8.so.0", {}, False, "failed"),
        ("libpcre2-8.so.0", {}, True, "noted"),
        ("libabsent.so.1", {}, True, "failed"),
    ],
)
def test_a_needed_library_is_shipped_or_is_the_users_to_install(
    libraries_of, tmp_path, soname, answers, own_compiler, outcome
):
    recipe = resolve({"tensorflow": "2.15", **answers})
    libraries = libraries_of(core=linked_to(soname, tmp_path))
    check = binaries.check_needed(libraries, recipe, own_compiler=own_compiler)
    assert check.outcome == outcome and soname in check.detail


def test_a_library_that_the_wheel_holds_is_not_lacking(libraries_of, tmp_path):
    core = linked_to("libiomp5.so", tmp_path)
    libraries = libraries_of(
        core=core, **{"lib/libiomp5.so": (tmp_path / "libiomp5.so").read_bytes()}
    )
    check = binaries.check_needed(libraries, resolve({"tensorflow": "2.15"}), own_compiler=False)
    assert check.outcome == "passed"


def test_a_damaged_library_is_named(libraries_of):
    with pytest.raises(BadInput, match="tensorflow/core is damaged"):
        libraries_of(core=shared_library("int x;")[:200])


@pytest.fixture(scope="session")
def cuobjdump():
    return conda.program("cuda-cuobjdump=12.2", "cuobjdump")


@pytest.fixture
def cuda_library(tmp_path):
    """Machine code for 8.6 and 9.0 and PTX for 9.0, from NVIDIA's own assembler and packer."""
    ptxas = conda.program("cuda-nvcc-tools=12.2", "ptxas")
    images = ["--image=profile=compute_90,file=90.ptx"]
    for name in ("86", "90"):
        (tmp_path / f"{name}.ptx").write_text(KERNEL.format(name))
        argv = [ptxas, f"-arch=sm_{name}", f"{name}.ptx", "-o", f"{name}.cubin"]
        subprocess.run(argv, cwd=tmp_path, check=True)
        images.append(f"--image=profile=sm_{name},file={name}.cubin")
    argv = [ptxas.with_name("fatbinary"), "-64", "--create=code.fatbin", *images]
    subprocess.run(argv, cwd=tmp_path, check=True)
    source = f'.section .nv_fatbin,"a"\n.balign 8\n.incbin "{tmp_path}/code.fatbin"\n'
    return shared_library(source, "-Wl,-z,noexecstack", language="assembler")


def test_cuobjdump_lists_the_architectures_and_a_missing_one_fails(
    libraries_of, cuda_library, cuobjdump, tmp_path
):
    libraries = libraries_of(kernels=cuda_library)

    def read(*chosen, libraries=libraries, program=cuobjdump):
        cuda = Cuda(version="12.2", cudnn="8.9", capabilities=chosen)
        return gpu.read_code(
            libraries, tmp_path / "libraries", program, cuda, Needs(), RunContext()
        )

    needs, check = read("8.6", "9.0")
    assert check.outcome == "passed", check
    assert (needs.gpu_machine_code, needs.gpu_ptx) == (("8.6", "9.0"), ("9.0",))
    _, check = read("7.5", "8.6")
    assert check.outcome == "failed" and "the chosen 7.5." in check.detail
    assert read("8.6", libraries=[])[1].outcome == "failed"
    assert read("8.6", program=None)[1].outcome == "skipped"

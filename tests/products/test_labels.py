"""Names, labels and the CPU that a wheel needs."""

import hashlib
import random
import subprocess
import sys
import zipfile
from base64 import urlsafe_b64encode
from itertools import product

import pytest
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version
from uv import find_uv_bin
from wheel.wheelfile import WheelFile

from builds import catalog
from builds.core.errors import BadInput
from builds.products.wheels import archive, instructions, labelling
from builds.products.wheels.members import ZIP64_FROM
from builds.products.wheels.restamping import restamp
from builds.recipes import variants
from builds.recipes.files import load_recipe
from builds.recipes.resolve import resolve
from tests.fixtures.wheels import write_wheel

CUDA = {"version": "12.2", "cudnn": "8.9", "capabilities": ["8.6", "9.0"]}


def recipe(**changes):
    return resolve({"tensorflow": "2.15.1", "python": "3.11", "cpu": "x86-64-v3", **changes})


def label(source="git:1", **changes):
    stamp = labelling.Stamp.of(recipe(**changes), source)
    variant = variants.variant(stamp.recipe, stamp.cpu, stamp.cpu_extensions)
    return variants.label(variant, stamp.recipe, source)


@pytest.mark.parametrize(
    ("changes", "variant"),
    [
        ({}, "avx2"),
        ({"cpu": "x86-64"}, "sse2"),
        ({"cpu": "skylake-avx512", "features": {"mkl": True}}, "skylakeavx512.mkl"),
        ({"cuda": CUDA}, "avx2.cu122.sm86.sm90"),
        ({"compiler_flags": ["-mavx512f"]}, "avx2.avx512f.custom"),
        ({"compiler_flags": ["-march=znver4"]}, "znver4.custom"),
    ],
)
def test_a_variant_names_the_hardware(changes, variant):
    assert variants.variant_of(label(**changes)) == variant


def test_a_label_tells_builds_apart_but_not_pythons():
    assert label(python="3.10") == label()
    assert len({label(), label("git:2"), label(features={"xla": False})}) == 3


def test_pip_leaves_every_label_as_it_is_and_it_fits_a_name():
    everything = {**CUDA, "capabilities": list(catalog.capabilities())}
    but_one = {**CUDA, "capabilities": list(catalog.capabilities())[:-1]}
    labels = [label(cuda=everything), label(cuda=but_one), label(cpu="znver4"), label()]
    assert [Version(f"1+{each}").local for each in labels] == labels
    assert max(map(len, labels)) < 100
    assert variants.variant_of(labels[0]) != variants.variant_of(labels[1])


@pytest.mark.parametrize(
    ("flags", "floor"),
    [
        ("", ("x86-64-v2", ())),
        ("-march=x86-64 -msse4.2 -msse3 -m64 -mtune=generic", ("x86-64", ("sse4.2",))),
        ("-march=x86-64-v3 -msse4.2 -mavx", ("x86-64-v3", ())),
        ("-march=x86-64 -march=corei7-avx", ("sandybridge", ())),
        ("-mavx2 -mfma -mavx", ("x86-64-v2", ("avx2", "fma"))),
        ("/arch:AVX2", ("x86-64-v2", ("avx2", "bmi", "bmi2", "fma"))),
        ("-mavx2 -mno-avx", ("x86-64-v2", ())),
    ],
)
def test_the_cpu_requirement_comes_from_the_real_flags(flags, floor):
    assert instructions.required_cpu("x86-64-v2", flags.split()) == floor


def test_an_extension_brings_those_below_it():
    assert instructions.required_flags("x86-64", ["sse4.2"]) == {
        *("sse", "sse2", "pni", "ssse3", "sse4_1", "sse4_2", "popcnt")
    }
    assert "asimdhp" in instructions.required_flags("armv8.2-a+fp16")


def test_the_nvidia_libraries_are_no_older_than_the_builds():
    wanted = {
        line.name: line.specifier
        for line in map(Requirement, variants.requirements(load_recipe("rtx-50")))
    }
    for name, older, same, next_major in [
        ("nvidia-cudnn-cu12", "9.3.0.75", "9.8.0.87", "10.0"),
        ("nvidia-cuda-nvcc-cu12", "12.5.82", "12.8.93", "13.0"),
    ]:
        assert list(wanted[name].filter([older, same, next_major])) == [same]


def test_an_old_gpu_gets_a_cudnn_that_still_runs_on_it():
    pascal = recipe(cuda={"version": "12.5", "cudnn": "9.3", "capabilities": ["6.1", "8.6"]})
    assert "nvidia-cudnn-cu12>=9.3,<9.11" in variants.requirements(pascal)


def test_every_toolkit_from_11_1_has_packages_and_older_ones_come_from_the_machine():
    for version, toolkit in catalog.toolkits().items():
        cuda = {**CUDA, "version": version, "cudnn": toolkit.cudnn}
        names = " ".join(variants.nvidia_requirements(recipe(cuda=cuda)))
        assert ("nvidia-cublas" in names) == (Version(version) >= Version("11.1")), version
    assert variants.nvidia_requirements(load_recipe("jetson-tx2")) == ()


def test_a_labelled_wheel_is_sound_and_holds_its_recipe(tmp_path):
    plain = write_wheel(tmp_path, version="2.15.1", files={"data.bin": b"\0\1"})
    stamp = labelling.Stamp.of(recipe(), "git:1")
    wheel = labelling.apply(plain, tmp_path / "out", stamp, 12)
    _, version, build, _ = parse_wheel_filename(wheel.name)
    assert (str(version), build[0]) == (f"2.15.1+{label()}", 12)
    with WheelFile(wheel) as members:  # it checks each member against RECORD
        content = {name: members.read(name) for name in members.namelist()}
    assert content["tensorflow/data.bin"] == b"\0\1"
    assert b"Build: 12_" in content[f"tensorflow-{version}.dist-info/WHEEL"]
    assert labelling.stamp_in(archive.read(wheel)) == stamp


@pytest.mark.parametrize("zip64_from", [ZIP64_FROM, 100])
def test_a_labelled_wheels_own_headers_agree_with_its_directory(tmp_path, monkeypatch, zip64_from):
    """zipfile trusts the directory, but uv reads a wheel from the front."""
    monkeypatch.setattr("builds.products.wheels.members.ZIP64_FROM", zip64_from)
    data = random.Random(0).randbytes(2 * archive.CHUNK) + bytes(1000)
    plain = write_wheel(tmp_path, tag="py3-none-any", files={"data.bin": data, "empty": b""})
    wheel = restamp(plain, tmp_path / "out", label="x", number=1, stamp=b"{}")
    argv = [find_uv_bin(), "pip", "install", "--no-config", "--no-cache", "--offline", wheel]
    subprocess.run([*argv, "--python", sys.executable, "--target", tmp_path / "site"], check=True)
    assert (tmp_path / "site/tensorflow/data.bin").read_bytes() == data


@pytest.mark.parametrize(
    ("tag", "is_usable"),
    [
        ("macosx_12_0_arm64", True),
        ("macosx_10_15_x86_64", True),
        ("macosx_arm64", False),
        ("macosx__arm64", False),
        ("macosx_12_3_arm64", False),
        ("macosx_10_15_arm64", False),
    ],
)
def test_a_macos_tag_passes_only_if_it_names_a_version_that_pip_knows(tmp_path, tag, is_usable):
    plain = write_wheel(tmp_path, tag=f"cp311-cp311-{tag}")
    arch = "arm64" if tag.endswith("arm64") else "x86_64"
    made = resolve({"tensorflow": "2.15", "python": "3.11", "platform": f"macos-{arch}"})
    assert (labelling.check_tags(archive.read(plain), made).outcome == "passed") == is_usable


def test_a_name_never_means_other_bytes(tmp_path):
    stamp = labelling.Stamp.of(recipe(), "git:1")
    one, other = write_wheel(tmp_path / "a"), write_wheel(tmp_path / "b", code="x = 1")
    first, again, second = (
        labelling.apply(plain, tmp_path / str(number), stamp, 12)
        for number, plain in enumerate((one, one, other))
    )
    assert (first.name, first.read_bytes()) == (again.name, again.read_bytes())
    assert second.name != first.name


@pytest.mark.parametrize(
    ("member", "size", "cause"),
    [
        ("../outside.py", 1, "lies outside"),
        ("other-1.dist-info/METADATA", 2**20 + 1, "larger than 1 MiB"),
        ("tensorflow/unlisted.py", 1, "No hash found"),
    ],
)
def test_an_unsound_wheel_is_refused_and_leaves_no_copy(tmp_path, member, size, cause):
    plain = write_wheel(tmp_path)
    with zipfile.ZipFile(plain, "a", zipfile.ZIP_DEFLATED) as members:
        members.writestr(member, b" " * size)
    with pytest.raises(BadInput, match=cause):
        labelling.apply(plain, tmp_path / "out", labelling.Stamp.of(recipe(), ""), 1)
    assert not list(tmp_path.glob("out/*"))


def test_a_wheel_with_a_damaged_directory_is_refused_or_harmless(tmp_path):
    plain = write_wheel(tmp_path)
    sound, refused = plain.read_bytes(), 0
    for position in range(sound.rindex(b"PK\1\2"), len(sound)):
        for byte in (b"\x0c", b"\xff"):
            plain.write_bytes(sound[:position] + byte + sound[position + 1 :])
            try:
                restamp(plain, tmp_path / "out", label="x", number=1, stamp=b"").unlink()
            except BadInput:
                refused += 1
    assert refused > 50


def test_damage_to_a_compressed_member_never_reaches_the_copy(tmp_path):
    data = b"".join(b"line %d\n" % number for number in range(60))
    plain = write_wheel(tmp_path, files={"data.txt": data})
    with zipfile.ZipFile(plain) as members:
        member = members.getinfo("tensorflow/data.txt")
    assert member.compress_type == zipfile.ZIP_DEFLATED
    sound, refused = plain.read_bytes(), 0
    start = member.header_offset + len(member.FileHeader())
    for position in range(start, start + member.compress_size):
        plain.write_bytes(sound[:position] + bytes([sound[position] ^ 4]) + sound[position + 1 :])
        try:
            copy = restamp(plain, tmp_path / "out", label="x", number=1, stamp=b"")
        except BadInput:
            refused += 1
            continue
        with zipfile.ZipFile(copy) as members:
            assert members.read(member.filename) == data
    assert refused > 50


@pytest.mark.parametrize(("algorithm", "is_true"), [*product(("sha256", "sha512"), (True, False))])
def test_a_member_is_held_to_its_record_in_any_algorithm(tmp_path, algorithm, is_true):
    data, name = bytes(3 * archive.CHUNK), "tensorflow/zeros"
    digest = hashlib.new(algorithm, data if is_true else b"other").digest()
    row = f"{name},{algorithm}={urlsafe_b64encode(digest).decode().rstrip('=')},{len(data)}\n"
    sound = write_wheel(tmp_path / "sound")
    plain = tmp_path / sound.name
    with zipfile.ZipFile(sound) as old, zipfile.ZipFile(plain, "w", zipfile.ZIP_DEFLATED) as new:
        new.writestr(name, data)
        for each in old.namelist():
            new.writestr(each, old.read(each) + (row.encode() if each.endswith("RECORD") else b""))
    if is_true:
        with WheelFile(restamp(plain, tmp_path / "out", label="x", number=1, stamp=b"")) as copy:
            assert copy.read(name) == data
    else:
        with pytest.raises(BadInput, match="Hash mismatch"):
            restamp(plain, tmp_path / "out", label="x", number=1, stamp=b"")

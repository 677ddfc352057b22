import hashlib

import pytest

from builds.core.errors import BadInput
from builds.recipes import files
from tests.recipes.judging import recipe

pytestmark = pytest.mark.unit

CLEAN = recipe("2.10.1", python="3.10", cuda={"capabilities": ["8.6", "8.9"], "version": "11.8"})
TOML = """\
# f\u00fcr das Labor
tensorflow = "2.10"
python = "3.10"
[cuda]
version = "11.8"
capabilities = ["8.6", "8.9"]
"""
JSON = '{"tensorflow": 2.10, "python": 3.10, "cuda": {"version": 11.8, "capabilities": [8.6, 8.9]}}'
DIFF = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
SAVED = {
    "clean": TOML.encode(),
    "unquoted numbers": TOML.replace('"', "").encode(),
    "unquoted words": TOML.replace('"2.10"', "v2.10.1 # pinned").replace('"8.', "sm_8")
    .replace('6",', "6,").replace('9"]', "9]").encode(),
    "typographic quotes": TOML.replace('"3.10"', "\u201c3.10\u201d").encode(),
    "mark and CRLF": TOML.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": TOML.replace("\n", "\r").encode(),
    "UTF-16": TOML.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": TOML.encode("cp1252"),
    "upper case": TOML.upper().encode(),
    "no-break spaces": TOML.replace(" ", "\u00a0").encode(),
    "code fence": f"```toml\n{TOML}```\n".encode(),
    "JSON": JSON.encode(),
    "JSON from PowerShell": f"\r\n{JSON}\r\n".encode("utf-16"),
}  # fmt: skip


@pytest.mark.parametrize("form", SAVED)
def test_a_file_means_the_same_however_it_was_saved(form):
    assert files.parse_recipe(SAVED[form]) == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "tensorflow: It is missing"),
        (b'tensorflow = "2.15"\npython\n', "line 2"),
        (b'tensorflow = "2.15"\ntensorflow = "2.14"\n', "line 2"),
        (b'{"tensorflow": "2.15", "tensorflow": "2.14"}', "appears twice"),
        (b'tensorflow = "2.15"\nTensorFlow = "2.14"\n', "given twice"),
        (b'[{"tensorflow": "2.15"}]', "not a list"),
        (b"tensorflow = 2020-01-01", "found a date"),
        (b"tensorflow = 0x" + b"f" * 5000, "very long number"),
        (b"a = " + b"[" * 10_000, "not valid TOML"),
        (b'// mine\n{"tensorflow": "2.15"}', "no comments"),
        (b"a = [" + b"1," * 100_000 + b"]", "50,000 characters"),
        (b'{"a":' * 5000, "not valid JSON"),
        (b"a" + b".a" * 100_000 + b" = 1", "dots"),
        (b"#" * (files.MAX_RECIPE_BYTES + 1), "4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_names_the_cause(content, cause):
    with pytest.raises(BadInput) as refusal:
        files.parse_recipe(content)
    assert cause in str(refusal.value)


def test_paths_are_relative_to_the_recipe_file(tmp_path):
    (tmp_path / "fix.diff").write_text(DIFF)
    (tmp_path / "eigen.tgz").write_bytes(b"archive")
    (tmp_path / "mine.toml").write_text(
        'tensorflow = "2.15"\nsource = { folder = "tree" }\npatches = ["fix.diff"]\n'
        'overrides = [{ name = "eigen_archive", file = "eigen.tgz" }]\n'
    )
    loaded = files.load(str(tmp_path / "mine.toml"))
    digest = hashlib.sha256(b"archive").hexdigest()
    assert loaded.recipe.source.folder == str(tmp_path / "tree")
    assert [(patch.name, patch.diff) for patch in loaded.recipe.patches] == [("fix.diff", DIFF)]
    assert loaded.recipe.overrides[0].sha256 == digest
    assert loaded.uploads == {digest: tmp_path / "eigen.tgz"}


def test_a_missing_patch_is_named(tmp_path):
    (tmp_path / "mine.toml").write_text('tensorflow = "2.15"\npatches = ["gone.diff"]\n')
    with pytest.raises(BadInput, match=r"patches: .*gone\.diff cannot be read"):
        files.load(str(tmp_path / "mine.toml"))


def test_a_recipe_from_the_network_reads_no_file(tmp_path):
    (tmp_path / "fix.diff").write_text(DIFF)
    with pytest.raises(BadInput, match="reads from disk"):
        files.parse_recipe(f'tensorflow = "2.15"\npatches = ["{tmp_path}/fix.diff"]'.encode())


def test_a_preset_is_found_in_any_spelling_and_a_near_miss_is_suggested():
    assert files.load("CPU_cxx17").jobs == 6
    with pytest.raises(BadInput, match="Did you mean lite-debian"):
        files.load("lite-debain")

import json

from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st

from builds import catalog
from builds.core.errors import BadInput
from builds.recipes import changes, files
from builds.recipes.checks import check
from builds.recipes.recipe import KEYS, Recipe
from builds.recipes.resolve import InvalidRecipe, resolve
from tests.recipes.judging import levels

seeded = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

line = st.text(
    st.characters(exclude_categories=("C", "Z")) | st.sampled_from(" \"'\\$#"), max_size=12
)
digest = st.binary(min_size=32, max_size=32).map(bytes.hex)
patch = line.map(lambda text: {"diff": f"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+{text}\r\n"})
cuda = st.fixed_dictionaries(
    {},
    optional={
        "version": st.sampled_from(list(catalog.toolkits())),
        "cudnn": st.sampled_from(["5.1", "7", "7.6.5", "8.1", "8.9", "9.3", "9.10.2"]),
        "capabilities": st.lists(st.sampled_from(list(catalog.capabilities())), max_size=3),
        "compiler": st.sampled_from(["nvcc", "clang"]),
    },
)
CHOICES = {
    "package": st.sampled_from(["tensorflow", "tf-nightly", "tensorflow-cpu", "tflite-runtime"]),
    "platform": st.sampled_from(["linux", "linux-aarch64", "macos-arm64", "windows", "ios"]),
    "python": st.sampled_from(catalog.PYTHONS[:13]),
    "bazel": st.sampled_from(["0.15.0", "0.26.1", "3.7.2", "6.5.0", "7.4.1"]),
    "compiler": st.sampled_from(
        ["gcc", "gcc-4.8", "gcc-13", "clang", "clang-20", "msvc", "system"]
    ),
    "cpu": st.sampled_from(["native", *catalog.cpus()]),
    "features": st.dictionaries(st.sampled_from(["mkl", "xla", "gcp"]), st.booleans(), max_size=1),
    "cuda": cuda,
    "cxx_standard": st.sampled_from(["c++14", "gnu++17"]),
    "cxx11_abi": st.booleans(),
}
OWN_CODE = {
    "source": st.one_of(
        line.map(lambda text: {"folder": f"/{text}"}),
        st.fixed_dictionaries({"archive": st.just("https://a.example/t.tgz"), "sha256": digest}),
        st.just({"git": "git@a.example:t.git", "ref": "topic/one"}),
    ),
    "compiler_flags": st.lists(line.map("-D{}".format), max_size=2),
    "bazel_flags": st.lists(line.map("--define={}".format), max_size=2),
    "fixes": st.lists(st.sampled_from(list(catalog.cures())), max_size=2),
    "patches": st.lists(patch, max_size=2),
    "overrides": st.tuples(
        st.fixed_dictionaries({"name": st.just("eigen"), "sha256": digest})
        | st.just({"name": "eigen", "url": "https://a.example/e.zip"})
    ),
}


@st.composite
def recipes(draw, choices):
    release = st.sampled_from([one.series for one in catalog.releases()] + ["2.30", "2.5.0-rc2"])
    try:
        return resolve(draw(st.fixed_dictionaries({"tensorflow": release}, optional=choices)))
    except InvalidRecipe:
        reject()


@settings(seeded, max_examples=150)
@given(recipes(CHOICES | OWN_CODE))
def test_a_recipe_survives_every_form_that_it_is_kept_in(recipe):
    stored = json.dumps(recipe.as_data())
    assert files.parse_recipe(files.to_toml(recipe).encode()) == recipe
    assert files.parse_recipe(stored.encode()) == recipe
    assert Recipe.model_validate_json(stored).digest == recipe.digest
    assert resolve(changes.minimal_data(recipe)) == recipe


@settings(seeded, max_examples=30)
@given(recipes(CHOICES))
def test_every_finding_has_a_fix_that_removes_it_and_adds_no_refusal(recipe):
    report = check(recipe)
    refused = {finding.code for finding in report.refusals}
    for finding in report.concerns:
        assert finding.fixes, finding
        after = levels(changes.apply(recipe, finding.fixes[0].changes))
        assert finding.code not in after
        assert {code for code, level in after.items() if level == "refuse"} <= refused


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["name", "url", "git", "ref", "version", "diff", "xla"]),
            inner,
            max_size=3,
        )
    ),
    max_leaves=4,
)


@settings(seeded, max_examples=200)
@given(st.sampled_from(list(KEYS)), anything)
def test_any_value_is_either_read_or_refused_by_its_name(key, value):
    try:
        recipe = resolve({"tensorflow": "2.15", key: value})
    except BadInput as refusal:
        problem = str(refusal)
    else:
        assert resolve(recipe.as_data()) == recipe
        return
    assert problem.startswith(key)

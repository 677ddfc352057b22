import base64
import random

import pytest

from builds.recipes import credentials
from builds.recipes.resolve import resolve
from builds.worker.running.reporting import Masker

pytestmark = pytest.mark.unit

BASE = {"tensorflow": "2.15"}


@pytest.mark.parametrize(
    "flag",
    [
        "--remote_header=x-api-key=SECRET1",
        "--remote_cache_header=Authorization=Bearer SECRET1",
        "--remote_cache=grpcs://me:SECRET1@cache.example.org",
        "--repo_env=PIP_INDEX_URL=https://SECRET1@index.example.org/simple",
        "--repo_env=X=https://me:SEC@RET1@index.example.org/simple?key=SECRET1",
        "--action_env=GITHUB_TOKEN=SECRET1",
        "--define=db_password=SECRET1",
        "--copt=-DAPI_KEY=SECRET1",
    ],
)
def test_a_credential_in_a_flag_is_hidden_once_and_comes_back(flag):
    hider = credentials.Hider("key")
    hidden = hider.recipe(resolve(BASE | {"bazel_flags": [flag]}))
    assert "RET1" not in hidden.model_dump_json()
    assert hider.recipe(hidden) == hidden == resolve(hidden.as_data())
    assert credentials.reveal(hidden.bazel_flags[0], hider.found) == flag


@pytest.mark.parametrize(
    "keys",
    [
        {"source": {"git": "ssh://git@example.org/tf.git", "ref": "main"}},
        {"source": {"git": "git@example.org:tf.git", "ref": "main"}},
        {"overrides": [{"name": "ruy", "url": "https://example.org/@a/b.zip?ref=v1&format=zip"}]},
        {"bazel_flags": ["--define=monkey=business", "--action_env=USE_TOKEN=1"]},
    ],
)
def test_what_is_no_credential_stays(keys):
    assert credentials.Hider("key").recipe(resolve(BASE | keys)) == resolve(BASE | keys)


@pytest.mark.parametrize("seed", range(20))
def test_a_secret_is_masked_however_the_output_is_cut(seed, monkeypatch):
    monkeypatch.setenv("TFWIZARD_MIRRORS", "https://a/=https://tensorflow:p%40ss^w0rd@b/")
    encoded = base64.b64encode(b"tensorflow:p@ss^w0rd")
    words = [b"tensorflow", b"p@ss^w0rd", b"p%40ss^w0rd", encoded, b"tok3n-of-a-user", b"\n"]
    chance = random.Random(seed)
    chosen = chance.choices([*words, b"x" * 40_000], k=60)
    output, masker, masked = b" ".join(chosen), Masker({"hidden-1": "tok3n-of-a-user"}), b""
    while output:
        size = chance.choice([1, 3, 10, 70_000])
        masked, output = masked + masker.feed(output[:size]), output[size:]
    masks = dict.fromkeys(words[1:4], b"***") | {words[4]: b"hidden-1"}
    assert masked + masker.flush() == b" ".join(masks.get(word, word) for word in chosen)

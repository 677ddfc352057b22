"""Every refusal is JSON with a code, and names its cause."""

import pytest

from builds.models import Build

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    ("body", "code", "cause"),
    [
        ("{", "bad-json", "line 1"),
        ("[]", "bad-json", "object"),
        ("[" * 10_000, "bad-json", "recursion"),
        (b"\xff\xfe\xfd", "bad-json", "decode"),
        ('{"jobs": ' + "9" * 5000 + "}", "bad-json", "digits"),
        ("", "bad-request", "body: Field required"),
        ('{"recipe": "no-avx", "job": 2}', "bad-request", "job: Extra"),
        ('{"recipe": "no-avx", "jobs": 0}', "bad-request", "jobs:"),
        ('{"recipe": "no-avx", "jobs": NaN}', "bad-request", "jobs:"),
        ('{"recipe": "no-avx", "until": "lunch"}', "bad-request", "'preflight'"),
        ('{"recipe": 7}', "bad-request", "recipe"),
        ('{"recipe": "\\u0000"}', "bad-text", "NUL"),
        ('{"recipe": {"\\ud800": 1}}', "bad-text", "surrogate"),
        ('{"tensorflow": "2.15", "pyton": "3.11"}', "invalid-recipe", "Did you mean python?"),
        ('{"tensorflow": "2.15", "source": {"folder": "/srv"}}', "source-not-allowed", "/srv"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body(api, body, code, cause):
    problem = api("POST /builds", body, status=400)
    assert problem["code"] == code
    assert cause in problem["message"]
    assert not Build.objects.exists()


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("GET /builds?limit=0", 400),
        ("GET /builds?q=%00", 400),
        (f"GET /builds?before={'9' * 30}", 400),
        (f"GET /builds/{'9' * 30}", 404),
        ("GET /builds/x", 404),
        ("GET /builds/1/attempts/1/log", 404),
        ("POST /nowhere", 404),
        ("POST /uploads", 400),
        ("DELETE /presets/%00", 404),
    ],
)
def test_a_bad_address(api, line, status):
    assert api(line, status=status)["message"]


def test_a_body_past_the_limit(api, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    assert api("POST /builds", {"recipe": "x" * 200}, status=413)["code"] == "too-large"


@pytest.mark.parametrize(
    "changes",
    [{"": 1}, {"tensorflow": None}, {"python.x": []}, {"features": 3}, {"cuda.version": {}}],
)
def test_bad_changes_to_a_good_recipe(api, changes):
    problem = api("POST /recipes/check", {"recipe": "no-avx", "changes": changes}, status=400)
    assert problem["code"] == "invalid-recipe" and problem["fields"]

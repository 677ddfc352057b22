import hashlib
import tomllib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

pytestmark = pytest.mark.unit


def test_a_check_offers_a_fix_that_can_be_sent_back(api):
    refused = {"recipe": {"tensorflow": "1.15", "python": "3.11"}}
    checked = api("POST /recipes/check", refused)
    assert checked["verdict"] == "refuse"
    fix = checked["findings"][0]["fixes"][0]
    assert api("POST /recipes/check", refused | {"changes": fix["changes"]})["verdict"] != "refuse"


def test_a_check_lists_the_questions_and_the_equal_build(api):
    build = api("POST /builds", {"tensorflow": "2.15"}, status=201)
    checked = api("POST /recipes/check", {"recipe": {"tensorflow": "2.15"}})
    why_not = {question["name"]: question["why_not"] for question in checked["questions"]}
    assert why_not["mkl"] is None and why_not["jemalloc"]
    assert checked["equal_build"]["id"] == build["id"]


def test_a_check_can_include_the_machine_that_will_use_the_wheel(api):
    wanted = {"recipe": {"tensorflow": "1.15", "cuda": {"capabilities": ["7.5"]}}}
    assert api("POST /recipes/check", wanted)["verdict"] != "refuse"
    on_ampere = wanted | {"machine": {"name": "RTX 3090"}}
    assert api("POST /recipes/check", on_ampere)["verdict"] == "refuse"


def test_a_recipe_is_planned_and_exported(api):
    wanted = {"recipe": "no-avx", "jobs": 5}
    plan = api("POST /recipes/plan", wanted)
    assert plan["jobs"] == 5 and any(step["type"] == "run" for step in plan["steps"])
    script = api("POST /recipes/export", wanted).text
    assert script.startswith("#!") and "-march=x86-64" in script

    build = api("POST /builds", wanted, status=201)
    assert api(f"GET /builds/{build['id']}/export").text == script
    toml = api(f"GET /builds/{build['id']}/export?format=toml").text
    assert tomllib.loads(toml)["cpu"] == "x86-64"


def test_a_transcript_is_imported(api):
    text = 'build --action_env TF_CUDA_COMPUTE_CAPABILITIES="7.5"\nbuild --config=cuda\n'
    imported = api("POST /recipes/import", {"text": text, "tensorflow": "2.4"})
    assert imported["recipe"]["cuda"]["capabilities"] == ["7.5"]


def test_a_machine_is_given_by_output_by_name_or_as_a_worker(api, recorded_worker):
    pasted = api("POST /hardware", {"text": "Architecture: x86_64\nFlags: fpu sse sse2 cx8 cmov"})
    assert pasted["hardware"]["cpu"] == "x86-64"
    named = api("POST /hardware", {"name": "RTX 5090"})
    assert named["hardware"]["gpus"][0]["capability"] == "12.0"
    assert api("POST /hardware", {"worker": recorded_worker().pk})["hardware"]["cpu"] == "znver3"
    assert api("POST /hardware", {}, status=400)["code"] == "bad-machine"


def test_a_recipe_can_name_a_file_only_once_it_is_uploaded(api):
    content = b"an archive that only this test sends"
    override = {"name": "eigen_archive", "sha256": hashlib.sha256(content).hexdigest()}
    wanted = {"recipe": {"tensorflow": "2.15", "overrides": [override]}}
    assert api("POST /builds", wanted, status=400)["code"] == "upload-missing"
    file = SimpleUploadedFile("eigen.tar.gz", content)
    assert api("POST /uploads", files={"file": file}, status=201)["sha256"] == override["sha256"]
    api("POST /builds", wanted, status=201)


def test_a_team_preset_is_saved_built_and_removed_by_its_owner(api, api_for, make_user):
    wanted = {"title": "Lab box", "recipe": {"tensorflow": "2.14"}, "jobs": 6}
    saved = api("POST /presets", wanted, status=201)
    listed = api("GET /presets")
    assert listed[-1] == saved and (listed[0]["owner"], saved["owner"]) == (None, "builder")
    build = api("POST /builds", {"recipe": "lab-box"}, status=201)
    assert (build["release"], build["jobs"]) == ("2.14.1", 6)

    api_for(make_user("grace"))("DELETE /presets/lab-box", status=403)
    api("DELETE /presets/lab-box", status=204)
    api("DELETE /presets/lab-box", status=404)


def test_the_catalog_names_what_a_recipe_takes(api):
    catalog = api("GET /catalog")
    assert catalog["releases"][0]["series"] == "1.0"
    assert "x86-64-v3" in [cpu["name"] for cpu in catalog["cpus"]]
    row = next(row for row in api("GET /catalog/tested") if row["cuda"] == "12.2")
    assert api("POST /recipes/check", {"recipe": row["recipe"]})["verdict"] == "fine"

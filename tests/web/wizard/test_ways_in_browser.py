"""From a machine, an old build or a tested configuration to a recipe, in a real browser."""

import pytest
from playwright.sync_api import expect

from builds.models import Build, Draft
from tests.recipes.hardware.samples import NEHALEM, lscpu, smi
from tests.recipes.transcripts.samples import question

# Its build takes the most clicks, because CUDA is installed and so has a licence to accept.
OLD_SERVER = f"{lscpu(NEHALEM)}{smi('GeForce GTX 1080')}Python 3.9.2\n"
TRANSCRIPT = question("XLA JIT", "Y/n") + question("CUDA")
BUILD = "bazel build --config=opt --config=v2 --jobs=4 //tensorflow/tools/pip_package:all"


def test_a_pasted_machine_is_four_clicks_from_a_queued_build(page_for, builder, assert_accessible):
    page = page_for(builder, "/new/")
    page.context.route("**/live/**", lambda route: None)  # this server has no streams
    expect(page.get_by_role("textbox")).to_be_focused()
    page.keyboard.insert_text(OLD_SERVER)

    page.get_by_role("button", name="Recommend").click()
    expect(page.locator("#recommended")).to_contain_text("official wheels need AVX")
    expect(page.locator("main .button.primary")).to_have_count(1)
    assert_accessible(page)
    page.locator("main .button.primary").click()
    page.get_by_label("I accept").check()
    page.get_by_role("button", name="Queue the build").click()

    page.wait_for_url("**/builds/*/")
    recipe = Build.objects.get(state="queued").recipe
    assert (recipe.python, recipe.cpu, recipe.cuda.capabilities) == ("3.9", "x86-64-v2", ("6.1",))


def test_choosing_for_myself_starts_with_cuda_on_for_the_machines_gpu(page_for, builder):
    page = page_for(builder, "/new/machine/")
    page.get_by_label("GPU or board").fill("RTX 5080")
    page.get_by_role("button", name="Look it up").click()
    page.get_by_role("link", name="Choose for myself").click()
    page.wait_for_url("**/release/")
    page.goto(page.url.replace("release", "gpu"))
    assert page.get_by_label("CUDA", exact=True).is_checked()
    assert page.get_by_label("Compute capabilities").input_value() == "12.0"


@pytest.fixture
def imported(page_for, builder):
    def send(text, release=""):
        page = page_for(builder, "/new/import/")
        page.get_by_label("Text", exact=True).fill(text)
        page.get_by_label("Release").fill(release)
        with page.expect_navigation():
            page.get_by_role("button", name="Import").click()
        assert page.url.endswith("/release/"), page.get_by_role("alert").first.inner_text()
        return page

    return send


def test_an_import_keeps_the_builds_config_and_jobs(imported):
    page = imported(TRANSCRIPT + BUILD, "1.14")
    page.goto(page.url.replace("release", "tools"))
    assert page.get_by_label("Parallel jobs").input_value() == "4"
    assert page.get_by_label("Bazel flags").input_value() == "--config=v2"


def test_an_import_reads_a_release_that_is_written_above_the_transcript(imported):
    page = imported(f"TensorFlow: 1.14\n{TRANSCRIPT}")
    assert page.get_by_label("Release", exact=True).input_value() == "1.14.0"


def test_an_import_says_that_the_typed_release_replaces_the_files(imported):
    page = imported('tensorflow = "2.15.1"\npython = "3.10"', "2.14")
    assert page.get_by_label("Release", exact=True).input_value() == "2.14.1"
    expect(page.get_by_text("The file is for TensorFlow 2.15.1")).to_be_visible()


def test_a_fresh_import_can_be_continued(imported, page_for, builder):
    imported(TRANSCRIPT, "1.14")
    page = page_for(builder, "/new/")
    assert page.locator(f"a[href*='{Draft.objects.get().pk}']").count() == 1


def test_tested_configurations_say_which_the_online_workers_refuse(
    page_for, builder, recorded_worker
):
    mirror = "https://github.com/tensorflow/tensorflow/archive/refs/tags/v2.15"
    recorded_worker(
        facts={
            "registries_only": True,
            "mirrored_prefixes": [mirror],
            "bazels": {"6.1.0": "/usr/bin/bazel"},
        }
    )
    page = page_for(builder, "/tested/")
    assert "all pass the checks" not in page.get_by_role("main").inner_text()
    expect(page.get_by_role("row").filter(has_text="2.15.0")).to_contain_text("Can build")
    refused = page.get_by_role("row").filter(has_text="2.16.1")
    refused.get_by_text("Refused").click()
    expect(refused.get_by_text("package registries only")).to_be_visible()

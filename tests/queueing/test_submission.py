import subprocess

import pytest

from builds import queueing
from builds.core.errors import BadInput
from builds.models import Build, Worker
from builds.plans.planner import plan
from builds.queueing.dispatch import dispatch
from builds.queueing.submission import RefusedByChecks


def test_a_refused_recipe_is_queued_only_when_overruled(join, submit):
    join(free_disk_bytes=2**20)
    with pytest.raises(RefusedByChecks):
        submit()
    assert not Build.objects.exists()
    assert submit(overruled=True).sent_to == Worker.objects.get()


def test_a_second_click_on_retry_finds_the_first(running, builder):
    worker, build = running
    with pytest.raises(BadInput, match="has not ended"):
        queueing.retry(build, builder)
    worker.finish("failed")
    again = queueing.retry(build, builder)
    assert again != build and again == queueing.retry(build, builder)


def test_an_exact_rebuild_waits_for_the_compiler_that_system_meant(join, submit, builder):
    worker, build = join(), submit({"compiler": "system"})
    worker.claim(build.pk)
    planned = plan(build.recipe, Worker.objects.get().facts).model_dump(mode="json")
    worker.beat({"type": "planned", "plan": planned, "source": "sha256:" + "a" * 64})
    worker.finish("succeeded", worker.upload(b"library"))
    worker.announce(facts=worker.facts | {"system_compiler": "gcc-11.4"})

    rebuild = queueing.rebuild_exactly(build.artifacts.get(), builder)
    queueing.cancel(rebuild)
    retried = queueing.retry(rebuild, builder)
    assert retried.recipe.compiler == "system"
    dispatch()
    assert worker.claim(retried.pk).status_code == 409
    assert "whose own compiler is GCC 12.2" in queueing.waiting(retried).reason
    assert join("as it was").claim(retried.pk).status_code == 200


def test_an_equal_build_is_one_that_is_under_way_or_has_its_file(running):
    worker, build = running
    assert queueing.equal_build(build.recipe) == build
    worker.finish("succeeded", worker.upload(b"library"))
    assert queueing.equal_build(build.recipe) == build
    build.artifacts.update(yanked=True)
    assert queueing.equal_build(build.recipe) is None


def test_a_branch_that_has_moved_is_no_longer_equal(submit, tmp_path, monkeypatch):
    def git(*words):
        argv = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *words]
        return subprocess.check_output(argv, cwd=tmp_path, text=True).strip()

    monkeypatch.setenv("TFWIZARD_SOURCE_ROOTS", str(tmp_path))
    git("init", "--initial-branch=main")
    git("commit", "--allow-empty", "--message=first")
    build = submit({"source": {"git": f"file://{tmp_path}", "ref": "main"}})
    Build.objects.update(state="running", source=f"git:{git('rev-parse', 'HEAD')}")
    assert queueing.equal_build(build.recipe) == build
    git("commit", "--allow-empty", "--message=second")
    assert queueing.equal_build(build.recipe) is None

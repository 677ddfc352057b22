"""A worker without a sandbox runs a user's own code only for admins."""

from builds import queueing
from builds.models import Build
from builds.recipes.resolve import resolve
from builds.worker.running import sandbox

NO_SANDBOX = "bubblewrap cannot start (setting up uid map: Permission denied)."
OWN_CODE = {"compiler_flags": ["-O2"]}


def test_a_builders_own_code_waits_and_the_page_says_why(join, submit):
    join("open", sandbox_problem=NO_SANDBOX)
    build = submit(OWN_CODE)
    assert build.sent_to is None
    assert "open has no sandbox" in queueing.waiting(build).reason
    assert NO_SANDBOX in queueing.waiting(build).reason
    assert submit().sent_to.name == "open"


def test_an_admins_own_code_runs(join, admin, django_capture_on_commit_callbacks):
    join("open", sandbox_problem=NO_SANDBOX)
    with django_capture_on_commit_callbacks(execute=True):
        queueing.submit(resolve({"tensorflow": "2.15", **OWN_CODE}), admin)
    assert Build.objects.get().sent_to.name == "open"


def test_it_runs_where_the_sandbox_was_switched_off(join, submit, monkeypatch):
    monkeypatch.setenv("TFWIZARD_SANDBOX", "off")
    join("trusting", sandbox_problem=sandbox.problem())
    assert submit(OWN_CODE).sent_to.name == "trusting"


def test_its_wheel_is_not_verified_there_either(join, submit):
    confined, build = join(), submit(OWN_CODE)
    confined.claim(build.pk)
    confined.finish("failed", confined.upload(b"library"))
    confined.announce(ready=False)
    queueing.reverify(build)
    join("open", sandbox_problem=NO_SANDBOX)
    build = Build.objects.get()
    assert build.sent_to is None and "no sandbox" in queueing.waiting(build).reason

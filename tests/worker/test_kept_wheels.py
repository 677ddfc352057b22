"""A finished compile is never discarded: the tiny tree, with a fault after the compile."""

from builds.worker.verify import binaries


def checks_of(built):
    [product] = built.products
    return {check.name: check for check in product.verification.checks}


def test_a_crash_in_the_checks_keeps_the_wheel_for_a_second_try(build, tiny_tree, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(binaries, "check_paths", lambda *_: {}["oops"])
        first = build(tiny_tree.recipe())
    assert (first.outcome.code, first.stages[-1]) == ("verification-failed", "verify")
    assert "tfwizard itself failed: KeyError('oops')" in first.outcome.message
    assert checks_of(first)["unfinished"].outcome == "skipped"

    again = build(first.recipe, earlier=first)
    assert again.outcome.state == "succeeded", again.text
    assert again.stages == ["verify", "publish"]
    assert again.products[0].filename.startswith("tensorflow-2.14.1+sse42.custom.")
    assert checks_of(again)["cpu-flags"].outcome == checks_of(again)["trial"].outcome == "passed"

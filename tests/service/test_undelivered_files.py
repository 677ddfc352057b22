import pytest


@pytest.mark.toolchains
def test_a_file_that_the_server_does_not_take_stays_on_the_worker(start_service, tiny_tree):
    service = start_service(WHEEL_LIMIT_MB=1)
    tiny_tree.hook("package", 'head -c 3000000 /dev/zero >"$1/large.a"')
    build = service.wait(service.submit(tiny_tree.data()), "failed")
    [wheel] = service.data.glob("undelivered/*/*.whl")
    assert build["code"] == "file-too-large" and str(wheel.parent) in build["remedy"]
    assert wheel.with_name("large.a").stat().st_size == 3_000_000

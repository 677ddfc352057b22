import pytest


@pytest.mark.parametrize(("package", "warns"), [("tensorflow", False), ("tensorflow-cpu", True)])
def test_a_wheel_under_another_name_needs_no_deps(stored_wheel, viewer_client, package, warns):
    page = viewer_client.get(stored_wheel(package=package).get_absolute_url()).text
    assert ("--no-deps" in page) == warns

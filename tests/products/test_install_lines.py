import pytest
from pydantic import ValidationError

from builds.products.verification import Verification
from builds.products.wheels import install_lines
from builds.recipes.resolve import resolve

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    "word", ["--index-url=x==1", "a==1 -e .", "a @ file:///a==1", "a==1\n", "a==1.."]
)
def test_a_record_can_put_only_packages_on_the_line(word):
    with pytest.raises(ValidationError):
        Verification(status="verified", summary="", installed=(word,))


def test_a_line_is_quoted_for_its_platforms_shell():
    def line(**answers):
        recipe = resolve({"tensorflow": "1.15", **answers})
        return install_lines.snippet("tensorflow", "1.15.5+x", recipe, "https://forge/").pip

    assert line().endswith("/ tensorflow==1.15.5+x 'numpy<1.19' 'protobuf<3.20' 'h5py<3'")
    assert '"numpy<1.19"' in line(platform="windows-x86_64")


def test_a_release_that_finds_cuda_by_itself_gets_no_more_lines():
    recipe = resolve({"tensorflow": "2.15", "cuda": {}})
    assert install_lines.snippet("tensorflow", "1+x", recipe, "https://forge/").environment == ""

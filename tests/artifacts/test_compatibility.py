"""A wheel is compatible with a machine only when all that matters is known."""

import pytest

from tests.artifacts.test_what_pip_installs import library_for_glibc
from tests.recipes.hardware.samples import NEHALEM, lscpu

LDD = "ldd (Ubuntu GLIBC 2.31-0ubuntu9.9) 2.31\nCopyright (C) 2020 Free Software Foundation, Inc."
WHOLE = f"{lscpu(NEHALEM)}\n{LDD}\nPython 3.11.4\n"
GPU = 'Device 0: "Some GPU"\n  CUDA Capability Major/Minor version number:    6.2\n'


@pytest.fixture
def wheel(stored_wheel, tmp_path):
    return stored_wheel(python="3.11", cpu="x86-64-v2", files=library_for_glibc("2.28", tmp_path))


def verdict(client, wheel, pasted):
    assert client.post("/wheels/", {"output": pasted}).status_code == 302
    return " ".join(client.get(wheel.get_absolute_url()).text.split())


@pytest.mark.parametrize(
    ("pasted", "said"),
    [
        (WHOLE, "It is compatible with your machine"),
        (GPU, "Cannot tell yet"),
        (lscpu(NEHALEM), "ldd --version"),
        (f"{lscpu(NEHALEM)}\n{LDD}", "python3 --version"),
        (WHOLE.replace("2.31", "2.27"), "It needs glibc 2.28, and the machine has 2.27"),
        (WHOLE.replace(LDD, "ldd (GNU libc) 2.17"), "the machine has 2.17"),
        (WHOLE.replace(LDD, "musl libc (x86_64)\nVersion 1.2.4"), "the machine has musl"),
        (WHOLE.replace("3.11.4", "3.8.10"), "It is for Python 3.11, and the machine has 3.8"),
    ],
    ids=lambda value: value[-24:],
)
def test_the_page_says_what_it_can_tell(viewer_client, wheel, pasted, said):
    page = verdict(viewer_client, wheel, pasted)
    assert said in page
    assert ("It is compatible with your machine" in page) == (pasted == WHOLE)


def test_the_list_leaves_out_a_wheel_for_a_newer_glibc(api, wheel):
    assert len(api("POST /wheels/fitting", {"text": WHOLE})["items"]) == 1
    assert api("POST /wheels/fitting", {"text": WHOLE.replace("2.31", "2.9")})["items"] == []


def test_a_yanked_wheel_is_never_recommended(api, api_for, admin, viewer_client, wheel):
    api_for(admin)(f"PATCH /wheels/{wheel.pk}", {"yanked": True})
    page = verdict(viewer_client, wheel, WHOLE)
    assert "It is compatible" not in page and "pip install" not in page
    assert api("POST /wheels/fitting", {"text": WHOLE})["items"] == []
    assert api(f"GET /wheels/{wheel.pk}/install", status=400)["code"] == "yanked"
    api(f"PATCH /wheels/{wheel.pk}", {"yanked": False}, status=403)

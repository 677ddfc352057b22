"""No secret of a setting or a recipe reaches anything that a viewer can read."""

import base64
import hashlib
import io
import json
import re
import tarfile
import zipfile

import pytest

from builds import queueing
from builds.core.errors import BadInput
from builds.queueing import team_presets
from builds.recipes.resolve import resolve
from tests.fixtures.offline import run_tfwizard
from tests.fixtures.service import eventually

PRIVATE = {"git": "https://ghp_Planted0token@git.example.org/tf.git", "ref": "main"}
# A build that prints all that it can see, as a user does who looks for a fault.
TELLS_ALL = "env; cat .bazelrc /tfwizard/work/*.{cfg,bazelrc} /tfwizard/work/home/.netrc || true"


def planted(where):
    return f"Planted0{where}"


def plain_and_decoded(data):
    words = re.findall(rb"[A-Za-z0-9+/]{16,400}={0,2}", data)
    return data + b"".join(base64.b64decode(each + b"==") for each in words if len(each) % 4 == 0)


def found_in(data):
    return set(re.findall(rb"Planted0\w+", plain_and_decoded(data)))


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def crawl(browser, starts):
    """The content of every address of the site that can be reached from these."""
    waiting, pages = set(starts), {}
    while waiting:
        answer = browser.get(path := waiting.pop())
        is_wheel = path.endswith(".whl") and answer.is_success
        pages[path] = unzipped(answer.content) if is_wheel else answer.content
        if "html" in answer.headers.get("Content-Type", ""):
            links = re.findall(r'(?:href|hx-get)="(/(?!static/|live/)[^"#]*)', answer.text)
            waiting |= {link.replace("&amp;", "&") for link in links} - pages.keys()
    return pages


@pytest.fixture
def recipe_with_secrets(tiny_tree, company):
    web = company.web(password=planted("source"))
    eigen = company.files / "eigen.tar"
    (header := company.files / "header").write_text('#define EIGEN_VERSION "own"\n')
    with tarfile.open(eigen, "w") as tar:
        tar.add(header, "eigen/eigen_version.h")
    tiny_tree.hook("configure", TELLS_ALL)
    source = tiny_tree.pack(company.files / "tiny.tar.gz")
    in_a_patch = f"https://{planted('patch')}@example.org/ Own"
    return tiny_tree.data(
        source={
            "archive": f"{web.url_with_password}/tiny.tar.gz?token={planted('query')}",
            "sha256": hashlib.sha256(source.read_bytes()).hexdigest(),
        },
        overrides=[
            {
                "name": "eigen_archive",
                "url": f"{company.web().url}/eigen.tar?sig={planted('override')}".replace(
                    "//", f"//{planted('user')}@"
                ),
                "strip_prefix": "eigen",
            }
        ],
        bazel_flags=[
            "--announce_rc",
            "--subcommands",
            f"--remote_header=X-Key=Bearer {planted('header')}",
            f"--action_env=API_TOKEN={planted('env')}",
            f"--repo_env=INDEX=https://me:{planted('flag')}@index.example.org/",
        ],
        compiler_flags=[f"-DLICENCE_KEY={planted('define')}"],
        patches=[tiny_tree.greeting_patch(f'out << "greeting=x";  // {in_a_patch}')],
    )


@pytest.mark.full
@pytest.mark.timeout(1500)
def test_planted_secrets_reach_no_viewer(
    recipe_with_secrets, tiny_tree, company, start_service, served_folder, tmp_path
):
    here = run_tfwizard("build", tiny_tree.write_recipe(recipe_with_secrets), "--out", tmp_path)
    assert here.returncode == 0, here.said  # and the tools are installed, whatever is set below
    (wheel,) = tmp_path.glob("*.whl")
    readable = {"local log": here.stdout, "local wheel": unzipped(wheel.read_bytes())}
    assert b"example.org/ Own" not in readable["local wheel"]

    def address(name):
        return company.web(password=planted(name)).url_with_password

    names = ("CONDA_CHANNEL", "NPM_REGISTRY", "DEBIAN_MIRROR")
    settings = {name: address(name) for name in names}
    settings |= {name: planted(name) for name in ("SECRET_KEY", "EMAIL_PASSWORD")}
    settings["REMOTE_CACHE"] = company.web(password=planted("cache") + "^x").url_with_password
    settings["DEBIAN_PINS"] = f"ruy={address('pin')}/ruy.deb?k={planted('pinned')}#{'0' * 64}"
    upstream = type(tiny_tree)(tmp_path / "upstream", "2.22.0")
    its_tools = ("build", upstream.recipe_file(), "--out", tmp_path / "out", "--until=toolchain")
    assert run_tfwizard(*its_tools).returncode == 0
    upstream.hook("configure", f"{TELLS_ALL}; exit 1")
    settings["MIRRORS"] = upstream.pose_as_upstream(company.files, address("mirror"))
    service = start_service(**settings, env={"PIP_INDEX_URL": address("pip")})
    hook = company.web()
    service.django(f"SiteSettings(pk=1, webhook_url='{hook.url}/{planted('hook')}').save()")

    service.wait(good := service.submit(recipe_with_secrets))
    absent = {"archive": recipe_with_secrets["source"]["archive"].replace("tiny", "absent")}
    missing = recipe_with_secrets | {"source": absent | {"sha256": "0" * 64}}
    failing = [
        service.submit(missing),
        service.submit(upstream.data(source="upstream")),
        service.submit({"tensorflow": "2.14.1", "package": "tflite-runtime", "source": "debian"}),
    ]
    service.django("queueing.cancel(Build.objects.get(pk=pk))", pk=failing[2])
    service.wait(failing[0], "failed"), service.wait(failing[1], "failed")
    assert "hidden-" in service.log(good) and "remote_cache" in service.log(failing[1])
    eventually(lambda: len(hook.bodies) == 4)
    readable["notices"] = b"".join(hook.bodies)

    viewer = "User.objects.get_or_create(username='viewer')[0]"
    with service.client() as browser:
        token = service.django(f"tokens.issue({viewer}, 'test', 'read')[1]")
        browser.headers["Authorization"] = f"Bearer {token}"
        browser.get(service.django(f"links.sign_in_link({viewer}, '')"))
        parts = ("", "/attempts/1", "/attempts/1/log", "/export", "/export?format=toml")
        starts = [f"/api/v1/builds/{pk}{part}" for pk in (good, *failing) for part in parts]
        starts += [f"/api/v1/{name}" for name in ("workers", "wheels/1", "wheels/1/provenance")]
        readable |= crawl(browser, ["/", "/wheels/", "/simple/tensorflow/", "/metrics", *starts])
    assert any(b"Wheel-Version" in readable[path] for path in readable if path.endswith(".whl"))
    assert b"The source is" in readable[f"/api/v1/builds/{good}/attempts/1/log"]

    bundle = tmp_path / "tiny.bundle"
    made = run_tfwizard("mirror", tiny_tree.write_recipe(recipe_with_secrets), "--out", bundle)
    assert made.returncode == 0, made.said
    with tarfile.open(bundle) as tar:
        small = [member for member in tar if member.isfile() and member.size < 2**20]
        readable["bundle"] = b"".join(tar.extractfile(member).read() for member in small)
    assert {name: found for name, data in readable.items() if (found := found_in(data))} == {}


def test_only_the_worker_that_builds_it_is_told_the_secret(join, submit, api):
    worker, build = join(), submit({"source": PRIVATE})
    assert "Planted0" not in json.dumps(api(f"GET /builds/{build.pk}"))
    assignment = worker.claim(build.pk).json()["assignment"]
    ((placeholder, secret),) = assignment["secrets"].items()
    assert assignment["recipe"]["source"]["git"].replace(placeholder, secret) == PRIVATE["git"]


def test_an_equal_build_is_found_by_the_recipe_as_it_was_typed(submit):
    source = {"archive": "https://example.org/tf.tar.gz?token=Planted0", "sha256": "0" * 64}
    build = submit({"source": source})
    assert queueing.equal_build(resolve({"tensorflow": build.release, "source": source})) == build


def test_another_builder_cannot_use_it(submit, builder, admin, make_user):
    build = submit({"source": PRIVATE})
    queueing.cancel(build)
    preset = team_presets.save(builder, "Ours", resolve({"tensorflow": "2.15", "source": PRIVATE}))
    assert "Planted0" not in json.dumps(preset.recipe_data)
    other = make_user("other")
    for use in (
        lambda: queueing.retry(build, other),
        lambda: queueing.submit(preset.recipe, other),
    ):
        with pytest.raises(BadInput, match="Put your own in its place"):
            use()
    assert queueing.retry(build, admin) and queueing.submit(preset.recipe, builder)


def test_a_matrix_holds_no_secret(api):
    recipe = {"tensorflow": "2.15", "source": PRIVATE}
    made = api("POST /matrices", {"recipe": recipe, "pythons": ["3.10", "3.11"]}, status=201)
    assert "Planted0" not in json.dumps(api(f"GET /matrices/{made['key']}"))


def test_a_worker_that_would_publish_a_patch_does_not_get_it(join, submit, tiny_tree):
    join("old", abilities=None)
    lite = {"tensorflow": "2.14.1", "package": "tflite-runtime", "compiler": "system"}
    build = submit(lite | {"patches": [tiny_tree.greeting_patch("")]})
    assert queueing.waiting(build).reason.startswith("Upgrade tfwizard on old")

"""The service behind nginx with TLS, as docs/deployment.md sets it up."""

import hashlib
import os
import shlex
import ssl
import subprocess
import sys

import httpx
import pytest
import trustme
from playwright.sync_api import expect

from tests.fixtures.service import Service
from tests.fixtures.surroundings import free_port
from tests.service.held import Held
from tests.service.nginx import documented, nginx

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def server(tmp_path_factory, source_roots):
    folder, public, private = tmp_path_factory.mktemp("tls"), free_port(), free_port()
    authority, url = trustme.CA(), f"https://127.0.0.1:{public}"
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "pem")
    block = f"""server {{
        listen 127.0.0.1:{public} ssl; ssl_certificate pem; ssl_certificate_key pem;
        {documented("proxy_pass").replace(":8000", f":{private}")}
    }}"""
    settings = {"URL": url, "TRUSTED_PROXIES": "127.0.0.1", "SOURCE_ROOTS": source_roots}
    service = Service(folder / "data", **settings)
    service.port, service.authority = private, folder / "authority.pem"
    try:
        service.start().url = url
        headers = {"Authorization": f"Bearer {service.token()}"}
        trust = ssl.create_default_context(cafile=service.authority)
        options = {"verify": trust, "trust_env": False, "timeout": 120}
        service.api = httpx.Client(base_url=f"{url}/api/v1", headers=headers, **options)
        with nginx(folder, block, public), service.api:
            yield service
    finally:
        service.stop()


def test_a_build_is_watched_live_and_its_wheel_installed(server, tiny_tree, browser, tmp_path):
    build = Held(server, tiny_tree, until="publish")
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(server.printed_link)
        page.goto(f"{server.url}/builds/{build.pk}/")
        build.prints()
        # Far less than would fill a buffer of the proxy's.
        expect(page.get_by_role("main")).to_contain_text(f"line {build.lines() + 20}")
        build.release()
        build.ends("succeeded")
        page.get_by_role("button", name="Pin", exact=True).click()  # a form passes the CSRF check
        build.until(lambda: server.build(build.pk)["pinned"])
        assert all(cookie["secure"] for cookie in context.cookies())

    (file,) = server.api.get(f"/builds/{build.pk}").json()["files"]
    line = shlex.split(server.api.get(f"/wheels/{file['id']}/install").json()["pip"])
    options = ["--isolated", "--no-deps", "--target", tmp_path / "installed"]
    index, requirement = line[line.index("--extra-index-url") + 1 :][:2]
    argv = [sys.executable, "-m", "pip", "install", "--index-url", index, requirement, *options]
    subprocess.run(argv, env={"REQUESTS_CA_BUNDLE": str(server.authority)}, check=True)
    assert (tmp_path / "installed" / f"tensorflow-{file['version']}.dist-info").is_dir()


def test_a_large_upload_passes_the_proxy(server):
    content = os.urandom(20 * 2**20)
    answer = server.api.post("/uploads", files={"file": ("eigen.tar", content)})
    assert answer.json()["sha256"] == hashlib.sha256(content).hexdigest()

"""The headers and settings that a server behind TLS must have."""

import os
import re
import subprocess
import sys

import pytest
from django.conf import settings

from tests.fixtures.service import PROGRAMS

# Chromium blocks these only when a page reaches them, and no browser test reaches every branch.
BLOCKED_BY_POLICY = re.compile(
    r"""<script(?![^>]*\b(src=|type="application/json"))|<style|<[a-z][^<>]*\s(style|on[a-z]+|hx-on\S*)="""
    r"""|javascript:|\bsrc="(https?:)?//|<link[^>]*href="(https?:)?//"""
)


@pytest.mark.parametrize(
    ("choice", "header"),
    [
        ("", "max-age=31536000"),
        ("off", "None"),
        ("subdomains", "max-age=31536000; includeSubDomains"),
        ("preload", "max-age=31536000; includeSubDomains; preload"),
    ],
)
def test_behind_tls_the_check_is_clean_and_hsts_reaches_only_as_far_as_asked(
    tmp_path, choice, header
):
    env = {"TFWIZARD_URL": "https://builds.example.org", "TFWIZARD_DATA": str(tmp_path)}
    env["TFWIZARD_HSTS"] = choice
    run = subprocess.run(
        [sys.executable, PROGRAMS / "behind_tls.py"],
        env=os.environ | env | {"DJANGO_SETTINGS_MODULE": "tfwizard.settings"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert "no issues" in run.stdout
    assert run.stdout.endswith(f"https://builds.example.org/sign-in/ {header} True\n")


@pytest.mark.parametrize("path", ["/", "/sign-in/", "/nowhere/", "/admin/people/", "/api/v1/"])
def test_a_page_allows_only_this_servers_scripts_and_no_framing(viewer_client, path):
    policy = viewer_client.get(path)["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy
    assert not re.search(r"unsafe|\*|http", policy)


def test_no_template_holds_what_the_policy_blocks():
    assert BLOCKED_BY_POLICY.search('<p class="a" style="top: 0">')
    templates = list((settings.ASSETS / "templates").rglob("*.html"))
    found = {
        path.name: m[0] for path in templates if (m := BLOCKED_BY_POLICY.search(path.read_text()))
    }
    assert templates and not found

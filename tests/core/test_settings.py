"""Settings as people write them, and the page that lists them."""

import os
import subprocess
import sys
from ipaddress import ip_network

import pytest

from builds.core.errors import BadInput
from builds.core.settings import settings
from docs import write_settings


def test_the_page_is_up_to_date():
    assert write_settings.PAGE.read_text("utf-8") == write_settings.page(), "Run `make docs`."


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("VERBOSE", " Yes ", True),
        ("VERBOSE", "OFF", False),
        ("SANDBOX", "Off\n", "off"),
        ("QUEUE_LIMIT", " 0 ", 0),
        ("QUEUE_LIMIT", "", 200),
        ("CONDA_CHANNEL", "  ", "conda-forge"),
        ("CACHE", "", None),
        ("URL", "https://builds.example/", "https://builds.example"),
        ("ALLOWED_HOSTS", "a.example, b.example c", ("a.example", "b.example", "c")),
        ("ALLOWED_HOSTS", "[::1]", ("[::1]",)),
        ("TOOL_FOLDERS", os.pathsep.join(["/my tools", "", "/a,b"]), ("/my tools", "/a,b")),
        ("TRUSTED_PROXIES", "10.0.0.7/24,::1", (ip_network("10.0.0.0/24"), ip_network("::1"))),
        ("EMAIL_PASSWORD", '["Null"]', '["Null"]'),
        ("EMAIL_PASSWORD", "not UTF-8: \udce9", "not UTF-8: \udce9"),
    ],
)
def test_a_change_takes_effect_as_it_is_written(monkeypatch, name, text, value):
    settings()
    monkeypatch.setenv(f"TFWIZARD_{name}", text)
    assert getattr(settings(), name.lower()) == value


@pytest.mark.parametrize(
    ("name", "text", "allowed"),
    [
        ("VERBOSE", "y", "true, yes, on"),
        ("SANDBOX", "0", "'on' or 'off'"),
        ("SANDBOX", "\udce9", "'on' or 'off'"),
        ("QUEUE_LIMIT", "-1", "whole number"),
        ("QUEUE_LIMIT", "1.0", "whole number"),
        ("URL", "builds.example", "https://HOST"),
        ("URL", "https://[::1", "https://HOST"),
        ("TIME_ZONE", "Oslo", "Europe/Oslo"),
        ("TRUSTED_PROXIES", "proxy.example", "addresses or networks"),
    ],
)
def test_a_bad_value_is_named_with_what_is_allowed(monkeypatch, name, text, allowed):
    with monkeypatch.context() as patch:
        patch.setenv(f"TFWIZARD_{name}", text)
        with pytest.raises(BadInput) as raised:
            settings()
    assert raised.value.code == "bad-setting"
    assert raised.value.message == f"TFWIZARD_{name} is {text!r}."
    assert allowed in raised.value.remedy


def test_an_unchanged_environment_is_parsed_once():
    assert settings() is settings()


def test_printed_settings_hold_no_secret(monkeypatch):
    for name in ("TOKEN", "SECRET_KEY", "EMAIL_PASSWORD", "BROKER_URL", "DATABASE_URL", "MIRRORS"):
        monkeypatch.setenv(f"TFWIZARD_{name}", "hunter2")
    assert "hunter2" not in f"{settings()} {settings()!r}"


def test_a_command_stops_on_a_bad_value_without_a_traceback():
    argv = [sys.executable, "-m", "tfwizard", "housekeeping"]
    env = os.environ | {"TFWIZARD_EMAIL_PORT": "smtp", "TFWIZARD_EMAIL_PASSWORD": "hunter2"}
    result = subprocess.run(argv, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert result.stderr == "Error: TFWIZARD_EMAIL_PORT is 'smtp'. Use a whole number.\n"

"""The proxy variables, read as curl reads them, and put in the form that every program takes."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies

from builds.connections import socks
from builds.core.errors import BadInput

VARIABLES = ("http_proxy", "https_proxy", "no_proxy", "all_proxy")


def proxy_for(scheme: str, host: str, port: int | None) -> str | None:
    """The HTTP proxy through which to reach a host."""
    configured = getproxies()  # with no variable set, the system's choice on Windows and macOS
    if any(_covers(entry, host, port) for entry in _exemptions(configured)):
        return None
    return _proxy(scheme, configured)


def environment() -> dict[str, str]:
    """For other programs. Bazel ignores all_proxy, and neither it nor pip speaks SOCKS."""
    if not any(name.lower() in VARIABLES for name in os.environ):
        return {}
    configured = getproxies()
    exemptions = _exemptions(configured)
    found = {"no_proxy": ",".join(exemptions)}
    if "*" not in exemptions:
        found |= {
            f"{scheme}_proxy": _proxy(scheme, configured) or "" for scheme in ("http", "https")
        }
    return {
        spelling: value
        for name, value in found.items()
        for spelling in (name, name.upper())
        if value
    }


def _proxy(scheme: str, configured: Mapping[str, str]) -> str | None:
    name = scheme if configured.get(scheme) else "all"
    if not (address := configured.get(name, "").strip()):
        return None
    address = address if "://" in address else f"http://{address}"
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.hostname and parts.port != 0 and address.isprintable():
            if parts.scheme in ("http", "https"):
                return address
            if parts.scheme in socks.VERSIONS:
                return socks.as_http_proxy(address)
    raise BadInput(
        "bad-setting",
        f"{name}_proxy is not the address of a proxy.",
        "Write it as http://HOST:PORT or socks5://HOST:PORT.",
    )


def _exemptions(configured: Mapping[str, str]) -> list[str]:
    entries = configured.get("no", "").replace(",", " ").split()
    return [re.sub(r"^\[(.*)\](?=$|/)|^\*(?=\.)", r"\1", entry) for entry in entries]


def _covers(entry: str, host: str, port: int | None) -> bool:
    """An entry is `*`, a domain, an address or a network, perhaps with a port."""
    if with_port := re.fullmatch(r"([^:]+|\[.*\]):([0-9]{1,5})", entry):
        return int(with_port[2]) == port and _covers(with_port[1].strip("[]"), host, port)
    if entry == "*":
        return True
    try:
        address = ip_address(host)
    except ValueError:
        return f".{host.lower().rstrip('.')}".endswith(f".{entry.lower().strip('.')}")
    with suppress(ValueError):
        return address in ip_network(entry, strict=False)
    return False

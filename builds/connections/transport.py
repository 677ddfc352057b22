"""The transport of every HTTP client of ours that leaves the process's own machine."""

import httpx

from builds.connections import authorities, proxies

DEFAULT_PORTS = {"http": 80, "https": 443}


class Transport(httpx.BaseTransport):
    """Chooses the proxy for each request, as httpx fails on values that curl takes."""

    def __init__(self) -> None:
        self._context = authorities.tls_context()
        self._by_proxy: dict[str | None, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        address = proxies.proxy_for(url.scheme, url.host, url.port or DEFAULT_PORTS.get(url.scheme))
        if address not in self._by_proxy:
            context = self._context if address and address.startswith("https") else None
            proxy = httpx.Proxy(address, ssl_context=context) if address else None
            self._by_proxy[address] = httpx.HTTPTransport(verify=self._context, proxy=proxy)
        return self._by_proxy[address].handle_request(request)

    def close(self) -> None:
        for transport in self._by_proxy.values():
            transport.close()


def to_server(url: str) -> httpx.BaseTransport:
    """For calls that carry a token to tfwizard's server.

    A proxy for the internet can reach neither this machine nor a name without a domain, such as
    Compose's `web`, so it is not shown their tokens.
    """
    host = httpx.URL(url).host
    if host in ("127.0.0.1", "::1") or not set(host) & {".", ":"}:
        return httpx.HTTPTransport(verify=authorities.tls_context())
    return Transport()

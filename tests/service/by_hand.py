"""The worker's side of the HTTP interface, one request at a time."""

import hashlib
import json

from builds.recipes import abilities
from tests.fixtures.history import RECIPE

FACTS = {
    "platform": "linux-x86_64",
    "cpu": "znver3",
    "cores": 16,
    "memory_bytes": 64 * 2**30,
    "free_disk_bytes": 400 * 2**30,
    "system_compiler": "gcc-12.2",
    "programs": ["git", "zip", "unzip", "swig", "patchelf"],
    "has_debian_mirror": True,
    "abilities": sorted(abilities.own()),
}
SOUND_RECIPE = {"tensorflow": RECIPE["tensorflow"]}


class ByHand:
    """`send(method, path, body, headers=...)` makes a request and returns its response."""

    def __init__(self, send, token, name="forge", **facts):
        self._send, self.name, self.facts = send, name, FACTS | facts
        self.headers = {"Authorization": f"Bearer {token}", "X-Worker-Key": f"key of {name}"}
        self.attempt = None

    def send(self, method, path, body=b""):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self._send(method, f"/worker/v1/{path}", body, headers=self.headers)

    def announce(self, **news):
        basics = {"name": self.name, "version": "1", "facts": self.facts, "ready": True}
        return self.send("POST", "announce", basics | news)

    def claim(self, build, nonce="first"):
        response = self.send("POST", f"builds/{build}/claim", {"nonce": nonce})
        if response.status_code == 200:
            self.attempt = f"builds/{build}/attempts/{response.json()['assignment']['attempt']}"
        return response

    def beat(self, *events, first=0):
        return self.send("POST", f"{self.attempt}/beat", {"first": first, "events": events})

    def log(self, offset, data):
        return self.send("PUT", f"{self.attempt}/log/{offset}", data)

    def upload(self, content, filename="libtiny.a", upto=None):
        """The product that describes `content`."""
        sha256, content_sent = hashlib.sha256(content).hexdigest(), content[:upto]
        for offset in range(0, len(content_sent), 2**21):
            piece = content_sent[offset : offset + 2**21]
            self.send("PUT", f"{self.attempt}/files/{sha256}/{offset}", piece)
        return {"filename": filename, "sha256": sha256, "size": len(content)}

    def finish(self, state="succeeded", *products, **rest):
        ending = {"outcome": state and {"state": state}, "products": products}
        return self.send("POST", f"{self.attempt}/finish", ending | rest)

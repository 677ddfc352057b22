"""Keeps this worker's secrets, and a recipe's, out of all that a build reports."""

import base64
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import TypeVar
from urllib.parse import unquote

from builds.core.settings import settings
from builds.core.values import Value
from builds.recipes import credentials
from builds.worker import network

MASK = "***"
LONGEST_LINE = 2**16
V = TypeVar("V", bound=Value)


class Masker:
    def __init__(self, recipe_secrets: Mapping[str, str]) -> None:
        secrets = dict.fromkeys(_machine_secrets(), MASK)
        secrets |= {secret: placeholder for placeholder, secret in recipe_secrets.items()}
        self._masks = {
            form.encode(errors="replace"): (mask + "@" * form.endswith("@")).encode()
            for secret, mask in secrets.items()
            for form in _forms(secret)
        }
        longest_first = sorted(self._masks, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, longest_first)) or b"(?!)")
        self._held = b""

    def feed(self, data: bytes) -> bytes:
        """A secret may arrive in two pieces, so an unfinished line is held back."""
        if not self._masks:
            return data
        data = self._held + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if len(data) - end > LONGEST_LINE:
            data = self._masked(data)
            end = len(data) - max(map(len, self._masks))
        self._held = data[end:]
        return self._masked(data[:end])

    def flush(self) -> bytes:
        rest, self._held = self._held, b""
        return self._masked(rest)

    def value(self, value: V) -> V:
        if not self._masks:
            return value
        return value.model_validate(self._masked_texts(value.model_dump()))

    def _masked_texts(self, data: object) -> object:
        if isinstance(data, str):
            return self._masked(data.encode(errors="replace")).decode()
        if isinstance(data, dict):
            return {key: self._masked_texts(item) for key, item in data.items()}
        return list(map(self._masked_texts, data)) if isinstance(data, list | tuple) else data

    def _masked(self, data: bytes) -> bytes:
        return self._pattern.sub(lambda found: self._masks[found[0]], data)


def _machine_secrets() -> Iterator[str]:
    """Any variable may hold an address with a password, and any program may repeat it."""
    for text in (*os.environ.values(), network.debian_mirror() or ""):
        yield from credentials.ACCOUNT.findall(text)
    yield from filter(None, (settings().token, settings().secret_key, settings().email_password))


def _forms(secret: str) -> set[str]:
    """The ways in which a program may print it. One that could be a word needs its context."""
    forms: set[str] = set()
    for text in (secret, unquote(secret)):
        account = text if ":" in text else f"{text}:"
        alone = (text, text.partition(":")[2])
        forms |= {each for each in alone if len(each) >= (11 if each.isalpha() else 6)}
        forms |= {piece for piece in re.split(r"[\s&=:]", text) if len(piece) >= 16}
        if len(text) > 3:
            forms |= {f"{text}@", base64.b64encode(account.encode(errors="replace")).decode()}
    return forms | {json.dumps(form)[1:-1] for form in forms}

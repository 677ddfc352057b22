"""Credentials in a recipe. They are swapped for placeholders before it is stored or planned.

A worker puts them back only as it downloads or runs a command, so nothing that is derived from a
recipe, such as a plan, a script or a wheel's stamp, can hold one.
"""

import hmac
import re
from collections.abc import Mapping

from builds.recipes.recipe import ArchiveSource, GitSource, Recipe

PLACEHOLDER = re.compile(r"hidden-[0-9a-f]{12}")
# Over HTTP a lone user name may be a token. Over ssh it is only a name.
ACCOUNT = re.compile(r"(?i)(?:\b(?:http|grpc)s?://|://(?=[^/\s@]*:))(?!\$)([^/\s?#{]+)@")
QUERY = re.compile(r"://[^\s?#]*\?([^\s#]+)")
# A query of only these says which file is wanted, and not who is asking.
PLAIN_QUERY = re.compile(r"(?:(?:ref|ref_type|at|id|h|sha|path|format|raw|version)=[^&]*(?:&|$))+")
HEADER = re.compile(r"^--\w+_header=[^=]+=(.+)")
SECRET_NAME = (
    r"(?:\w*_)?(?:token|secret|password|passwd|pass|key|apikey|credentials?|auth)(?:_\w*)?"
)
VARIABLE = re.compile(rf"(?i)(?:^--\w+_env=|^--define=|(?:^|=)-D){SECRET_NAME}=(.{{6,}})")


class Hider:
    """`found` gathers the secrets by placeholder. With one key, a secret always gets the same."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.found: dict[str, str] = {}

    def address(self, url: str) -> str:
        return self._hide(url, ACCOUNT, QUERY)

    def recipe(self, recipe: Recipe) -> Recipe:
        source = recipe.source
        if isinstance(source, GitSource):
            source = source.model_copy(update={"git": self.address(source.git)})
        elif isinstance(source, ArchiveSource):
            source = source.model_copy(update={"archive": self.address(source.archive)})
        changes = {
            "source": source,
            "overrides": tuple(
                each.model_copy(update={"url": each.url and self.address(each.url)})
                for each in recipe.overrides
            ),
            "patches": tuple(
                each.model_copy(update={"diff": self._hide(each.diff, ACCOUNT)})
                for each in recipe.patches
            ),
            "bazel_flags": tuple(map(self._flag, recipe.bazel_flags)),
            "compiler_flags": tuple(map(self._flag, recipe.compiler_flags)),
        }
        return recipe.model_copy(update=changes)

    def _flag(self, flag: str) -> str:
        return self._hide(flag, HEADER, VARIABLE, ACCOUNT, QUERY)

    def _hide(self, text: str, *patterns: re.Pattern[str]) -> str:
        for pattern in patterns:
            text = pattern.sub(self._swap, text)
        return text

    def _swap(self, match: re.Match[str]) -> str:
        secret = match[1]
        if PLACEHOLDER.fullmatch(secret) or PLAIN_QUERY.fullmatch(secret):
            return match[0]
        digest = hmac.new(self.key.encode(), secret.encode(), "sha256").hexdigest()
        placeholder = f"hidden-{digest[:12]}"
        self.found[placeholder] = secret
        start, end = (position - match.start() for position in match.span(1))
        return match[0][:start] + placeholder + match[0][end:]


def placeholders(recipe: Recipe) -> set[str]:
    return set(PLACEHOLDER.findall(recipe.model_dump_json())) if recipe.runs_own_code else set()


def reveal(text: str, secrets: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: secrets.get(match[0], match[0]), text) if secrets else text


def bare(url: str) -> str:
    """An address without its account and query."""
    return re.sub(r"(?<=://)[^/\s]+@|\?.*", "", url)

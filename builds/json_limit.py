"""Bounds a JSON text before it is parsed, as each value takes far more memory than its text."""

import re
from itertools import islice

from builds.errors import BadInput

MAX_VALUES = 20_000
# The closing quote is optional, so that no text is read twice.
TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[,\[{]', re.DOTALL)


def require_few_values(text: str) -> None:
    if next(islice(TOKEN.finditer(text), MAX_VALUES, None), None):
        raise BadInput("json-too-large", f"The JSON holds more than about {MAX_VALUES:,} values.")

"""Keeps an outage from filling the service's own log with one line."""

import logging

QUIET_SECONDS = 60


class Repeats(logging.Filter):
    """Lets the same warning through once a minute."""

    def __init__(self) -> None:
        super().__init__()
        self._last_seen: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        since = record.created - QUIET_SECONDS
        recent = {text: at for text, at in self._last_seen.items() if at > since}
        is_new = record.getMessage() not in recent
        self._last_seen = {record.getMessage(): record.created} | recent
        return is_new or record.levelno != logging.WARNING

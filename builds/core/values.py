"""The base of every value that is stored or sent as JSON."""

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Frozen, and tolerant of keys that a later release adds."""

    model_config = ConfigDict(frozen=True, extra="ignore")

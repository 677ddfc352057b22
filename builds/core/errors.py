"""Errors that are shown to a person, without a traceback."""


class UserFacingError(Exception):
    """The code is for programs, the message names the cause, and the remedy is the next step."""

    def __init__(self, code: str, message: str, remedy: str = "") -> None:
        super().__init__(code, message, remedy)
        self.code = code
        self.message = message
        self.remedy = remedy

    def as_data(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "remedy": self.remedy}

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


class BadInput(UserFacingError):
    """What the user gave cannot be used. A command exits 2."""


class BuildFailure(UserFacingError):
    """The work was attempted and failed. A command exits 1."""


class ServiceError(UserFacingError):
    """A part of the service cannot start, or cannot be reached. A command exits 1."""


class Cancelled(Exception):
    """Someone asked for the running build to stop."""

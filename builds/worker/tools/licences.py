"""Terms that a user accepts once, before we install the software that they cover."""

from pathlib import Path

from builds.core.errors import BuildFailure
from builds.core.folders import data_folder, private_data_folder
from builds.core.settings import settings
from builds.plans.steps import Install


def accept() -> None:
    private_data_folder()
    _record().touch()


def require(step: Install) -> None:
    if step.licence and not (_record().exists() or settings().accept_nvidia_licence):
        raise BuildFailure(
            "licence-not-accepted",
            f"“{step.title}” means accepting NVIDIA's licence ({step.licence}).",
            "Accept it once: in the wizard, with --accept-nvidia-licence, or with "
            "TFWIZARD_ACCEPT_NVIDIA_LICENCE=1.",
        )


def _record() -> Path:
    return data_folder() / "nvidia-licence-accepted"

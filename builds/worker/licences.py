"""Terms that a user accepts once, before we install the software that they cover."""

from builds.environment import data_folder, switch
from builds.errors import BuildFailure
from builds.plans.steps import Install


def require(step: Install, accepted_now: bool) -> None:
    if step.licence is None:
        return
    record = data_folder() / "nvidia-licence-accepted"
    if accepted_now:
        record.write_text(f"{step.licence}\n")
    if not (record.exists() or switch("ACCEPT_NVIDIA_LICENCE")):
        raise BuildFailure(
            "licence-not-accepted",
            f"“{step.title}” means accepting NVIDIA's licence ({step.licence}).",
            "Accept it once: in the wizard, with --accept-nvidia-licence, or with "
            "TFWIZARD_ACCEPT_NVIDIA_LICENCE=1.",
        )

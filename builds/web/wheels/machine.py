"""The machine whose output a user pasted. It is remembered for their session."""

from django.http import HttpRequest
from pydantic import ValidationError

from builds.recipes.hardware import Hardware

KEY = "wheels.machine"


def remembered(request: HttpRequest) -> Hardware | None:
    try:
        return Hardware.model_validate(request.session.get(KEY))
    except ValidationError:
        return None


def remember(request: HttpRequest, hardware: Hardware | None) -> None:
    request.session[KEY] = hardware and hardware.model_dump(mode="json")


def described(hardware: Hardware) -> str:
    gpus = dict.fromkeys(gpu.name for gpu in hardware.gpus)
    driver = hardware.driver and f"driver {hardware.driver}"
    libc = hardware.glibc and f"glibc {hardware.glibc}".replace("glibc musl", "musl")
    pythons = [f"Python {python}" for python in hardware.pythons]
    parts = (hardware.cpu_model, hardware.cpu or hardware.arch, *gpus, driver, libc, *pythons)
    return ", ".join(filter(None, parts)) or "A machine of which little is known"

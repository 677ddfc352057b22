from importlib import import_module

from django.apps import AppConfig


class BuildsConfig(AppConfig):
    name = "builds"

    def ready(self) -> None:
        import_module("builds.notifications")  # connects its signal receiver

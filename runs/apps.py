from importlib import import_module

from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        import_module("runs.undoing")  # registers what this app defines
        import_module("runs.schedules.models")
        import_module("runs.retention")

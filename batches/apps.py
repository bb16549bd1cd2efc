from importlib import import_module

from django.apps import AppConfig


class BatchesConfig(AppConfig):
    name = "batches"

    def ready(self) -> None:
        import_module("batches.plans")  # registers what this app defines
        import_module("batches.open.granted")

from importlib import import_module

from django.apps import AppConfig


class ReplicationConfig(AppConfig):
    name = "replication"

    def ready(self) -> None:
        import_module("replication.runnable")  # registers what this app defines
        import_module("replication.comparisons.running")

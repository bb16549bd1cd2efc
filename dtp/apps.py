from importlib import import_module

from django.apps import AppConfig

# Each registers something: a kind of definition, what runs, or a job.
_REGISTERING = (
    "dtp.objects.spec",
    "dtp.objects.moving",
    "dtp.generation.attachment",
    "dtp.requests.running",
    "dtp.requests.releasing",
    "dtp.requests.undoing",
)


class DtpConfig(AppConfig):
    name = "dtp"

    def ready(self) -> None:
        for module in _REGISTERING:
            import_module(module)

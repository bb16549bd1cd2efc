"""The web server: gunicorn, on a socket that `serve` can keep open across its restarts."""

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from gunicorn.app.base import BaseApplication

from config.garbage import collect_seldom

# No access log: the address of the first-run page is a secret.
_OWN_LOGGERS = {"gunicorn.error": {"level": "INFO", "propagate": True}, "gunicorn.access": {"level": "ERROR"}}


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: int) -> None:
        self._listener = listener
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self._listener}",
            "workers": 2,
            "worker_class": "gthread",
            "threads": 8,
            "preload_app": True,
            "graceful_timeout": 1,  # an idle browser tab holds a stop up for this long
            "control_socket_disable": True,
            "logconfig_dict": settings.LOGGING | {"loggers": settings.LOGGING["loggers"] | _OWN_LOGGERS},
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIHandler:
        collect_seldom()
        return WSGIHandler()

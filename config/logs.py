"""How log lines look. They go to standard error, which `serve` sends to a file in the home's logs."""

import logging
import os
import socket
from typing import Any

from console.errors import RefusedError

LEVELS = ("INFO", "WARNING", "ERROR")


def logging_settings() -> dict[str, Any]:
    role = os.environ.get("SPLITDECK_ROLE")  # set for a console's own processes
    formats = {
        "text": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": ["levelname", "name", "message", "process"],
            "rename_fields": {"levelname": "level", "name": "logger", "process": "pid", "exc_info": "traceback"},
            "static_fields": {"role": role or "command", "host": socket.gethostname()},
            "reserved_attrs": _unwanted(),
            "timestamp": "time",
        },
    }
    form = _chosen("SPLITDECK_LOG_FORMAT", tuple(formats), "text").lower()
    level = _chosen("SPLITDECK_LOG_LEVEL", LEVELS, "INFO").upper() if role else "WARNING"
    others = "ERROR" if level == "ERROR" else "WARNING"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": formats[form]},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        "root": {"handlers": ["stderr"], "level": others},
        "loggers": {
            "django": {"level": others},
            **{name: {"level": level} for name in ("runs", "operations", "config")},
        },
    }


def _chosen(variable: str, choices: tuple[str, ...], default: str) -> str:
    if (value := os.environ.get(variable) or default).lower() not in map(str.lower, choices):
        raise RefusedError(f"{variable} must be {' or '.join(choices)}.")
    return value


def _unwanted() -> list[str]:
    return [*vars(logging.makeLogRecord({})), "request"]  # Django attaches the request, with its query

"""The console's own processes. Each is this module, run with the name of a role."""

import os
import sys

import django

from config.home import Home
from config.serving.supervisor import Service


def services(home: Home, listener: int, workers: int) -> list[Service]:
    # -P keeps the working folder off the import path, where a folder named `config` would hide this package.
    python = [sys.executable, "-P", "-u", "-m", __name__]
    environment = os.environ | {"SPLITDECK_HOME": str(home.folder)}
    return [
        Service("web", [*python, "web", str(listener)], environment, shared_files=(listener,)),
        Service("coordinator", [*python, "coordinator"], environment),
        *(Service(f"worker-{number + 1}", [*python, "worker"], environment) for number in range(workers)),
    ]


def _play(role: str, *words: str) -> None:
    django.setup()
    if role == "web":
        from config.serving.web import WebServer

        WebServer(int(words[0])).run()
    elif role == "coordinator":
        from runs.coordinator import coordinate

        coordinate()
    else:
        from runs.worker import work

        work()


if __name__ == "__main__":
    _play(*sys.argv[1:])

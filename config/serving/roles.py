"""The console's own processes. Each is this module, run with the name of a role."""

import os
import sys

import django
from django.conf import settings

from config.garbage import importing
from config.home import Home
from config.serving.supervisor import Service


def services(home: Home, listener: int, workers: int) -> list[Service]:
    # -P keeps the working folder off the import path, where a folder named `config` would hide this package.
    python = [sys.executable, "-P", "-u", "-m", __name__]

    def environment(role: str) -> dict[str, str]:
        return os.environ | {"SPLITDECK_HOME": str(home.folder), "SPLITDECK_ROLE": role}

    return [
        Service("web", [*python, "web", str(listener)], environment("web"), shared_files=(listener,)),
        Service("coordinator", [*python, "coordinator"], environment("coordinator")),
        *([] if settings.IS_SHARED else [Service("commands", [*python, "commands"], environment("commands"))]),
        *(Service(f"worker-{number + 1}", [*python, "worker"], environment("worker")) for number in range(workers)),
    ]


def play(role: str, *words: str) -> None:
    if role == "web":
        from config.serving.web import WebServer

        WebServer(int(words[0])).run()
    elif role == "coordinator":
        from runs.coordinator import coordinate

        coordinate()
    elif role == "commands":
        from config.serving.standing_by import stand_by

        stand_by()
    else:
        from runs.worker import work

        work()


if __name__ == "__main__":
    with importing():
        django.setup()
    play(*sys.argv[1:])

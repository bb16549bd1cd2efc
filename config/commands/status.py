import json
from argparse import ArgumentParser, Namespace
from http import HTTPStatus

from django.conf import settings

from config.home import Home
from config.serving.probe import web_status
from console.errors import RefusedError
from runs.health import health


def add_arguments(parser: ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument(
        "--reporting-url", action="store_true", help="print a read-only address of the warehouse, with its password"
    )


def run(options: Namespace) -> int:
    home = Home(settings.HOME)
    if options.reporting_url:
        print(_reporting_url(home))
        return 0
    url = home.url()
    state = health()
    web_is_up = web_status(url, seconds=5) == HTTPStatus.OK if url else None  # without `serve`, it is not known
    is_ready = web_is_up is not False and state.is_ready
    if options.json:
        report = {
            "ready": is_ready,
            "url": url,
            "home": str(settings.HOME),
            "inbox": str(settings.INBOX),
            "web_is_up": web_is_up,
            "coordinator_is_up": state.coordinator_is_up,
            "queue_is_up": state.queue_is_up,
            "queue_depth": state.queue_depth,
            "full_disks": state.full_disks,
            "workers": [{"pid": worker.pid, "host": worker.host} for worker in state.workers],
        }
        print(json.dumps(report, indent=2))
    else:
        print("Splitdeck is ready to run loads." if is_ready else "Splitdeck cannot run loads at the moment.")
        for problem in state.full_disks:
            print(problem)
        lines = {
            "Web": url if web_is_up else f"down ({url})",
            "Coordinator": "up" if state.coordinator_is_up else "down",
            "Queue": f"{state.queue_depth} waiting" if state.queue_is_up else "down",
            "Workers": len(state.workers),
            "Inbox": settings.INBOX,
            "Logs": home.logs,
        }
        if not url:
            del lines["Web"], lines["Logs"]
        for label, value in lines.items():
            print(f"  {label:<12} {value}")
    return 0 if is_ready else 1


def _reporting_url(home: Home) -> str:
    addresses = home.addresses()
    if not (addresses and settings.WAREHOUSE_URL):
        raise RefusedError("The built-in warehouse exists only on the embedded PostgreSQL server.")
    return addresses.postgres_url("reporting", "warehouse")

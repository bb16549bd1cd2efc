import errno
import os
import signal
import socket
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import django
from django.core.management import call_command
from django.db import DatabaseError, connection

from config.home import LOOPBACK, Home
from config.serving import embedded, roles
from config.serving.probe import web_status
from config.serving.supervisor import supervising
from console.errors import RefusedError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=_between(0, 65535),
        default=8000,
        metavar="N",
        help="the web port; 0 takes any free one (default: %(default)s)",
    )
    parser.add_argument(
        "--workers",
        type=_between(1, 32),
        default=min(max(os.cpu_count() or 2, 2), 4),
        metavar="N",
        help="how many jobs run at once (default: %(default)s)",
    )


def run(options: Namespace) -> int:
    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores it
            signal.signal(number, _interrupt)
    home = Home.from_environment()
    with suppress(KeyboardInterrupt), home.claimed(), _listen(options.port) as listener:
        home.create()
        with supervising(home) as supervisor:
            embedded.start_servers(home, embedded.settle_addresses(home), supervisor)
            setup_path = _prepare_database()
            url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
            web, *_ = supervisor.start(*roles.services(home, listener.fileno(), options.workers))
            web.wait_until(lambda: web_status(url, seconds=1) is not None)
            home.announce(url)
            print(f"Splitdeck is running at {url}\nIts data and logs are in {home.folder}. Ctrl-C stops it.")
            if setup_path:
                print(f"\nCreate the administrator with this one-time link:\n{url}{setup_path}")
            print(flush=True)
            while home.announces(url):
                supervisor.tend()
                time.sleep(0.1)
            raise RefusedError(f"Splitdeck has stopped, because {home.folder} was deleted or moved.")
    return 0


def _prepare_database() -> str | None:
    """Returns the path at which to create the first user, while there is none."""
    django.setup()  # not earlier: the settings read the home's key and addresses
    from connections.spec import ensure_warehouse
    from console.first_run import setup_path

    try:
        call_command("migrate", verbosity=0, skip_checks=True)
        ensure_warehouse()
        return setup_path()
    except DatabaseError as error:
        raise RefusedError(f"The console's database could not be prepared: {error}") from error
    finally:
        connection.close()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
        raise RefusedError(f"Port {port} {cause}. Choose another with --port.") from None


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    for number in _STOP_SIGNALS:  # a second Ctrl-C must not cut the orderly stop short
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _between(lowest: int, highest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not lowest <= int(text) <= highest:
            raise ArgumentTypeError(f"must be from {lowest} to {highest}")
        return int(text)

    return number

import os
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress

import django
from django.conf import settings

from config.home import LOOPBACK, Home
from config.serving import embedded, roles
from config.serving.listening import add_port_option, between, listen
from config.serving.probe import web_status
from config.serving.stopping import stop_in_order
from config.serving.supervisor import supervising
from config.version import present_version, refuse_newer_home
from console.errors import RefusedError


def add_arguments(parser: ArgumentParser) -> None:
    add_port_option(parser)
    parser.add_argument(
        "--workers",
        type=between(1, 32),
        default=min(max(os.cpu_count() or 2, 2), 4),
        metavar="N",
        help="how many jobs run at once (default: %(default)s)",
    )


def run(options: Namespace) -> int:
    stop_in_order()
    home = Home.from_environment()
    refuse_newer_home(home)
    home.refuse_half_restored()
    with suppress(KeyboardInterrupt), home.claimed(), listen(LOOPBACK, options.port) as listener:
        home.create()
        earlier = home.addresses()
        with supervising(home) as supervisor:
            embedded.start_servers(home, embedded.settle_addresses(home), supervisor)
            setup_path = _prepare_database(earlier.postgres_port if earlier else None)
            home.save_version(present_version())
            url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
            web, *_ = supervisor.start(*roles.services(home, listener.fileno(), options.workers))
            web.wait_until(lambda: web_status(url, seconds=1) is not None)
            home.announce(url)
            print(f"Splitdeck is running at {url}\nIts data and logs are in {home.folder}. Ctrl-C stops it.")
            if setup_path:
                print(f"\nCreate the administrator with this one-time link:\n{settings.PUBLIC_URL or url}{setup_path}")
            print(flush=True)
            while home.announces(url):
                supervisor.tend()
                time.sleep(0.1)
            raise RefusedError(f"Splitdeck has stopped, because {home.folder} was deleted or moved.")
    return 0


def _prepare_database(earlier_port: int | None) -> str | None:
    """Returns the path at which to create the first user, while there is none."""
    django.setup()  # not earlier: the settings read the home's key and addresses
    from config.preparing import prepare

    is_alone = not settings.IS_SHARED
    return prepare(adopt_key=is_alone, adopt_inbox=is_alone, earlier_port=earlier_port)

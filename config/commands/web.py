from argparse import ArgumentParser, Namespace

from config.home import LOOPBACK
from config.serving.apart import join
from config.serving.listening import add_port_option, listen
from config.serving.roles import play


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default=LOOPBACK, help="the address to listen on (default: %(default)s)")
    add_port_option(parser)


def run(options: Namespace) -> int:
    setup_path = join("web")
    listener = listen(options.host, options.port)
    host = f"[{options.host}]" if ":" in options.host else options.host
    print(f"Splitdeck is running at http://{host}:{listener.getsockname()[1]}", flush=True)
    if setup_path:  # not the link itself: what is printed here goes to a log that many may read
        print("It has no user yet. `splitdeck migrate` prints the link that creates the administrator.", flush=True)
    play("web", str(listener.detach()))
    return 0

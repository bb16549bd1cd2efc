"""The web port."""

import errno
import socket
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable

from console.errors import RefusedError


def add_port_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=between(0, 65535),
        default=8000,
        metavar="N",
        help="the web port; 0 takes any free one (default: %(default)s)",
    )


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise RefusedError(f"{host} is no address of this machine. Choose another with --host.") from None
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
        raise RefusedError(f"Port {port} {cause}. Choose another with --port.") from None


def between(lowest: int, highest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not lowest <= int(text) <= highest:
            raise ArgumentTypeError(f"must be from {lowest} to {highest}")
        return int(text)

    return number

"""What sending mail and calling webhooks have in common."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from connections.secrets import unseal
from console.errors import RefusedError

SILENCE_SECONDS = 15.0
TOTAL_SECONDS = 120.0


class DeliveryError(Exception):
    """The text is for the administrator, and holds no secret."""


class UndeliverableError(DeliveryError):
    """Another attempt would end the same way."""


@contextmanager
def deadline(current_socket: Callable[[], socket.socket | None]) -> Iterator[None]:
    """A socket's timeout starts again with each byte, so a server that trickles would never meet it."""
    is_over = threading.Event()

    def hang_up() -> None:
        is_over.set()
        with suppress(OSError):
            if connected := current_socket():
                connected.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(TOTAL_SECONDS, hang_up)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if is_over.is_set():
            raise DeliveryError(f"The server had not finished answering after {TOTAL_SECONDS:g} s.")


def revealed(sealed: str, what: str) -> str:
    try:
        return unseal(sealed)
    except RefusedError:
        raise DeliveryError(f"The {what} was encrypted with another secret key. Enter it again.") from None


def network_problem(error: OSError) -> DeliveryError:
    if isinstance(error, ssl.SSLCertVerificationError):
        # After its comma, the message names the host, which a webhook keeps secret.
        return DeliveryError(f"The server's certificate was not accepted: {error.verify_message.partition(',')[0]}.")
    if isinstance(error, ssl.SSLError):
        return DeliveryError(f"The server does not speak TLS on this port ({error.reason}).")
    if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
        return DeliveryError(f"The server did not answer within {SILENCE_SECONDS:g} s.")
    return DeliveryError(f"The server could not be reached: {error.strerror or 'it closed the connection'}.")

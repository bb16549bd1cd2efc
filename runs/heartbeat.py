"""Shows that this process is alive, renews the lease that it holds, and retires both when it is told to stop."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import Error, connection
from django.db.models.functions import Now

from engine.postgres.session import SPARE_SESSIONS
from runs.leases import Lease
from runs.models import Process

INTERVAL = 0.5
SESSION_PREFIX = "splitdeck process "

logger = logging.getLogger(__name__)
_stopping = threading.Event()
_leases: list[Lease] = []


def process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def session_name(process: str) -> str:
    """Of all its sessions in the console's database. PostgreSQL keeps 63 bytes of ASCII."""
    return SESSION_PREFIX + process.encode("ascii", "replace").decode()[-45:]


def start(role: Process.Role) -> None:
    connection.close()
    connection.settings_dict["OPTIONS"]["application_name"] = session_name(process_name())  # threads share these
    threading.Thread(target=_beat, args=[role], daemon=True).start()
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, stop)


def stop(*_: object) -> None:
    """Any work is safe to abandon at any moment, so the process ends without waiting for it."""
    _stopping.set()


@contextmanager
def renewing(lease: Lease) -> Iterator[None]:
    _leases.append(lease)
    try:
        yield
    finally:
        _leases.remove(lease)


def _beat(role: Process.Role) -> None:
    identity = {"role": role, "host": socket.gethostname(), "pid": os.getpid()}
    process = Process.objects.filter(**identity)
    while not _stopping.is_set():
        try:
            leases = list(_leases)
            for lease in leases:
                lease.renew_unless_locked()
            if not process.update(seen_at=Now(), task=leases[0].task.pk if leases else None):
                Process.objects.create(**identity)
        except Error as error:
            logger.warning("The heartbeat could not reach the console's database: %s", error)
            connection.close()
        SPARE_SESSIONS.close_idle(INTERVAL)
        _stopping.wait(INTERVAL)
    with suppress(Error):
        for lease in _leases:
            lease.renew(timedelta(0))
        process.delete()
    os._exit(0)

"""Starts the embedded servers that the environment does not replace."""

import os
import pwd
import secrets
import socket
import sys
from dataclasses import replace

from config.home import LOOPBACK, Addresses, Home
from config.serving import postgres, valkey
from config.serving.programs import installed_programs
from config.serving.supervisor import Supervisor
from console.errors import RefusedError

_PORTS = range(20_000, 32_000)  # below those that the system lends to outgoing connections


def settle_addresses(home: Home) -> Addresses:
    """Keeps the ports of the last start where they are free, so that reporting tools find the warehouse again."""
    known = home.addresses()
    if not known and home.postgres.exists():
        raise RefusedError(f"{home.folder} has a database but no servers.json with its passwords. Restore that file.")
    postgres_port = _free_port(known.postgres_port if known else None)
    addresses = Addresses(
        postgres_port,
        _free_port(known.valkey_port if known else None, besides=postgres_port),
        known.passwords if known else {name: secrets.token_hex(24) for name in (*postgres.ROLES, "valkey")},
    )
    if known and known.postgres_port != postgres_port:
        print(f"Port {known.postgres_port} is in use, so the warehouse moves to port {postgres_port}.", flush=True)
    if addresses != known:
        home.save_addresses(addresses)
    return addresses


def start_servers(home: Home, addresses: Addresses, supervisor: Supervisor) -> None:
    if url := os.environ.get("REDIS_URL"):
        valkey.check_external(url)
    else:
        valkey.start(addresses, installed_programs(), _account(), supervisor)
    if not os.environ.get("DATABASE_URL"):
        start_postgres(home, addresses, supervisor)


def start_postgres(home: Home, addresses: Addresses, supervisor: Supervisor, first_oid: int | None = None) -> None:
    postgres.start(home, addresses, installed_programs(), _account(), supervisor, first_oid)


def start_for_a_moment(home: Home, addresses: Addresses, supervisor: Supervisor) -> Addresses:
    """PostgreSQL alone, on a port that nothing else knows of."""
    lent = replace(addresses, postgres_port=_free_port(None))
    start_postgres(home, lent, supervisor)
    return lent


def _account() -> pwd.struct_passwd | None:
    """Whom the servers run as in place of root."""
    if os.geteuid() != 0:
        return None
    if sys.platform != "linux":
        raise RefusedError("The embedded servers start from root only on Linux. Start Splitdeck as a normal user.")
    account, programs = pwd.getpwnam("nobody"), installed_programs()
    for folder in programs.parents:
        if not folder.stat().st_mode & 0o001:
            raise RefusedError(
                f"The embedded servers run as {account.pw_name}, who cannot enter {folder}. "
                "Set SPLITDECK_CACHE to a folder that every user can read."
            )
    return account


def _free_port(preferred: int | None, besides: int | None = None) -> int:
    port = preferred or secrets.choice(_PORTS)
    for _ in _PORTS:
        if port != besides and _is_free(port):
            return port
        port = secrets.choice(_PORTS)
    raise RefusedError(f"No port from {_PORTS[0]} to {_PORTS[-1]} is free on {LOOPBACK}.")


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True

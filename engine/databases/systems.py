"""What differs between the systems that are read through SQLAlchemy. A new one is one entry in READABLE."""

import sqlite3
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pymysql.converters import encoders
from sqlalchemy import URL

from engine.errors import LoadError
from engine.inbox import find_file
from engine.sources import Database

Login = tuple[URL, dict[str, Any]]  # and more arguments for create_engine


@dataclass(frozen=True)
class System:
    login: Callable[[Database, Path, int | None], Login]  # also gets the inbox, and the seconds that a query may take
    begin: tuple[str, ...]  # starts the one transaction in which all is read
    extra: str = ""  # of the package, which installs the driver
    is_typed: bool = True  # whether a column holds only values of its type
    has_plain_text: bool = True  # whether every text column can be compared, and with any text


def _server_url(driver: str, database: Database, **query: str) -> URL:
    address = database.address
    port = int(address["port"]) if "port" in address else None
    return URL.create(driver, address["user"], database.password.text, address["host"], port, address["dbname"], query)


def _patience(database: Database) -> int:
    return int(database.address.get("connect_timeout", "10"))


def _mysql(database: Database, _: Path, seconds: int | None) -> Login:
    mode = database.address.get("sslmode", "prefer")
    # With no decoders, every value comes as the server spells it: exactly, and with less work.
    options: dict[str, Any] = {"conv": dict(encoders), "connect_timeout": _patience(database), "read_timeout": seconds}
    if mode == "disable":
        options["ssl_disabled"] = True
    elif mode != "prefer" or "sslcert" in database.address:
        options["ssl"] = _ssl_context(database, mode)
    return _server_url("mysql+pymysql", database, charset="utf8mb4"), {"connect_args": options}


def _ssl_context(database: Database, mode: str) -> ssl.SSLContext:
    address = database.address
    try:
        context = ssl.create_default_context(cafile=address.get("sslrootcert"))
        if "sslcert" in address:
            context.load_cert_chain(address["sslcert"], address.get("sslkey"), password="")
    except OSError as error:
        raise LoadError(f'The certificates of "{database.name}" cannot be read: {error.strerror}.') from None
    context.check_hostname = mode == "verify-full"
    context.verify_mode = ssl.CERT_REQUIRED if mode.startswith("verify") else ssl.CERT_NONE
    return context


def _sqlite(database: Database, inbox: Path, seconds: int | None) -> Login:
    address = f"{find_file(inbox, database.address['dbname']).resolve().as_uri()}?mode=ro"

    def opened() -> sqlite3.Connection:
        connection = sqlite3.connect(address, uri=True, isolation_level=None)
        if seconds:
            deadline = time.monotonic() + seconds
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        return connection

    return URL.create("sqlite"), {"creator": opened}


def _oracle(database: Database, *_: object) -> Login:
    address, is_encrypted = database.address, database.address.get("sslmode") != "disable"
    options = {
        "host": address["host"],
        "port": int(address.get("port", "1521")),
        "service_name": address["dbname"],
        "protocol": "tcps" if is_encrypted else "tcp",
        "tcp_connect_timeout": _patience(database),
    }
    return URL.create("oracle+oracledb", address["user"], database.password.text), {"connect_args": options}


def _mssql(database: Database, *_: object) -> Login:
    mode = database.address.get("sslmode", "verify-full")
    encryption = {
        "Encrypt": "no" if mode == "disable" else "yes",
        "TrustServerCertificate": "no" if mode == "verify-full" else "yes",
    }
    return _server_url("mssql+mssqlpython", database, **encryption), {"isolation_level": "SNAPSHOT"}


READABLE = {
    "mysql": System(
        _mysql,
        (
            # A server may be set to cut every result short, and to hang up on a reader that waits for its target.
            "set time_zone = '+00:00', sql_select_limit = 18446744073709551615, net_write_timeout = 3600",
            "set session transaction isolation level repeatable read",
            "start transaction with consistent snapshot, read only",
        ),
    ),
    "sqlite": System(_sqlite, ("pragma query_only = on", "pragma trusted_schema = off", "begin"), is_typed=False),
    "oracle": System(_oracle, ("set transaction read only",), "oracle", has_plain_text=False),
    "mssql": System(_mssql, (), "sqlserver", has_plain_text=False),
}

"""Connections' URLs. No refusal quotes one, since it may hold a password."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import psycopg
from django.conf import settings
from psycopg.conninfo import conninfo_to_dict

from console.errors import RefusedError
from engine.errors import LoadError
from engine.inbox import check_path

SSL_MODES = {
    "prefer": "Prefer: encrypt if the server can",
    "require": "Require: always encrypt",
    "verify-ca": "Verify CA: also check who signed the certificate",
    "verify-full": "Verify full: also check the host name",
    "allow": "Allow: encrypt only if the server insists",
    "disable": "Disable: never encrypt",
}
_ADDRESS = ("host", "port", "dbname", "user")
_CERTIFICATES = ("sslrootcert", "sslcert", "sslkey")


@dataclass(frozen=True)
class Server:
    port: str
    ssl_modes: tuple[str, ...]  # the first is the default
    options: tuple[str, ...]  # drivers have others, which could read local files or run commands


SERVERS = {
    "postgresql": Server(
        "5432",
        tuple(SSL_MODES),
        ("sslmode", *_CERTIFICATES, "channel_binding", "connect_timeout", "target_session_attrs"),
    ),
    "mysql": Server(
        "3306",
        ("prefer", "require", "verify-ca", "verify-full", "disable"),
        ("sslmode", *_CERTIFICATES, "connect_timeout"),
    ),
    "oracle": Server("1521", ("verify-full", "disable"), ("sslmode", "connect_timeout")),
    "mssql": Server("1433", ("verify-full", "require", "disable"), ("sslmode",)),
}
_SCHEMES = {
    **dict.fromkeys(("postgresql", "postgres"), "postgresql"),
    **dict.fromkeys(("mysql", "mariadb", "mysql+pymysql", "mariadb+pymysql"), "mysql"),
    **dict.fromkeys(("oracle", "oracle+oracledb"), "oracle"),
    **dict.fromkeys(("mssql", "sqlserver", "mssql+mssqlpython"), "mssql"),
    "sqlite": "sqlite",
}


def parse_url(url: str) -> dict[str, str]:
    """The `system`, and the rest under libpq's keywords."""
    scheme, has_scheme, rest = url.partition("://")
    if not has_scheme or not (system := _SCHEMES.get(scheme)):
        raise RefusedError(
            "The address must look like postgresql://user:password@host:5432/database, "
            "or start with mysql://, mariadb://, oracle://, mssql:// or sqlite:///.",
            "url",
        )
    if system == "sqlite":
        return {"system": system, "dbname": _inbox_path(rest)}
    server = SERVERS[system]
    shape = f"{system}://user:password@host:{server.port}/database"
    malformed = RefusedError(
        f"The address must look like {shape}, with any of @ / ? # % in the password percent-encoded.", "url"
    )
    try:
        address = _libpq_keywords(url) if system == "postgresql" else _keywords(url)
    except (psycopg.ProgrammingError, ValueError):
        raise malformed from None
    port = address.get("port", server.port)
    if "@" in address.get("host", "") + address.get("dbname", "") or not (port.isdecimal() and 0 < int(port) < 2**16):
        raise malformed
    if unknown := address.keys() - {*_ADDRESS, *server.options, "password"}:
        raise RefusedError(f"The option {min(unknown)} is not supported. Use {', '.join(server.options)}.", "url")
    if missing := [key for key in ("host", "dbname", "user") if not address.get(key)]:
        raise RefusedError(f"The address has no {missing[0].replace('dbname', 'database')}: use {shape}.", "url")
    if address.get("sslmode", "disable") not in server.ssl_modes:
        raise RefusedError(f"This kind of database takes the SSL modes {', '.join(server.ssl_modes)}.", "sslmode")
    if not (patience := address.get("connect_timeout", "1")).isdecimal() or not 0 < int(patience[:6]) <= 3600:
        raise RefusedError("connect_timeout must be a number of seconds from 1 to 3600.", "url")
    return {"system": system} | address


def build_url(address: Mapping[str, str]) -> str:
    if (system := address["system"]) == "sqlite":
        return f"sqlite:///{quote(address['dbname'])}"
    quoted = {key: quote(value, safe="") for key, value in address.items() if value}
    host = f"[{address['host']}]" if ":" in address["host"] else quoted["host"]
    password, port = (f":{quoted[key]}" if key in quoted else "" for key in ("password", "port"))
    options = urlencode({key: address[key] for key in SERVERS[system].options if key in quoted}, quote_via=quote)
    return f"{system}://{quoted['user']}{password}@{host}{port}/{quoted['dbname']}{'?' if options else ''}{options}"


def with_defaults(address: Mapping[str, str]) -> dict[str, str]:
    server = SERVERS.get(address["system"])
    return ({"port": server.port, "sslmode": server.ssl_modes[0]} if server else {}) | dict(address)


def _libpq_keywords(url: str) -> dict[str, str]:
    return {key: str(value) for key, value in conninfo_to_dict(url).items()}


def _keywords(url: str) -> dict[str, str]:
    parts = urlsplit(url)
    if parts.fragment or "@" in parts.query:
        raise ValueError
    named = {
        "host": parts.hostname,
        "port": None if parts.port is None else str(parts.port),
        "dbname": parts.path[1:],
        "user": parts.username,
        "password": parts.password,
    }
    found = {key: unquote(value, errors="strict") for key, value in named.items() if value}
    return dict(parse_qsl(parts.query, keep_blank_values=True)) | found


def _inbox_path(rest: str) -> str:
    if not rest.startswith("/") or "?" in rest:
        raise RefusedError("The address must look like sqlite:///folder/ledger.db, with no options.", "url")
    path = PurePosixPath(unquote(rest[1:]))
    relative = str(path.relative_to(settings.INBOX) if path.is_relative_to(settings.INBOX) else path)
    try:
        check_path(relative)
    except LoadError as error:
        raise RefusedError(f"An SQLite database must be a file in the inbox, and {error}", "url") from None
    return relative

"""Connections to PostgreSQL databases."""

import os
import re
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import quote, urlencode

import psycopg
from django.conf import settings
from msgspec import structs
from psycopg.conninfo import conninfo_to_dict

from connections.secrets import seal, unseal
from console import definitions
from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, refers_to, register
from engine.sources import Database, Secret

ConnectionName = Annotated[str, refers_to("connection")]
WAREHOUSE = "warehouse"
_ADDRESS = ("host", "port", "dbname", "user")
_OPTIONS = ("sslmode", "sslrootcert", "sslcert", "sslkey", "channel_binding", "connect_timeout", "target_session_attrs")


class Connection(Spec, frozen=True, kw_only=True):
    name: Name
    url: str = ""  # stored without its password; empty for the built-in warehouse, whose address the home knows
    description: str = ""
    sealed_password: str = ""

    @property
    def is_built_in(self) -> bool:
        return not self.url


def database(name: str) -> Database:
    return database_of(definitions.get(CONNECTION, name))


def database_of(connection: Connection) -> Database:
    """The database behind a connection that has been through `prepared`."""
    if connection.is_built_in and not settings.WAREHOUSE_URL:
        raise RefusedError("The built-in warehouse exists only on the embedded PostgreSQL server.")
    address = parse_url(connection.url or settings.WAREHOUSE_URL)
    password = address.pop("password", "") or (connection.sealed_password and unseal(connection.sealed_password))
    return Database(connection.name, address, Secret(password))


def parse_url(url: str) -> dict[str, str]:
    """The libpq keywords in a URL. No refusal quotes it, since it may hold a password."""
    shape = "postgresql://user:password@host:5432/database"
    if not url.startswith(("postgresql://", "postgres://")):
        raise RefusedError(f"The address must look like {shape}.", "url")
    malformed = RefusedError(
        f"The address must look like {shape}, with any of @ / ? % in the password percent-encoded.", "url"
    )
    try:
        address = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (psycopg.ProgrammingError, UnicodeError):
        raise malformed from None
    port = address.get("port", "5432")
    if "@" in address.get("host", "") + address.get("dbname", "") or not (port.isdecimal() and 0 < int(port) < 2**16):
        raise malformed
    if unknown := address.keys() - {*_ADDRESS, *_OPTIONS, "password"}:
        raise RefusedError(f"The option {min(unknown)} is not supported. Use {', '.join(_OPTIONS)}.", "url")
    if missing := [key for key in ("host", "dbname", "user") if not address.get(key)]:
        raise RefusedError(f"The address has no {missing[0].replace('dbname', 'database')}: use {shape}.", "url")
    return address


def build_url(address: Mapping[str, str]) -> str:
    quoted = {key: quote(value, safe="") for key, value in address.items() if value}
    host = f"[{address['host']}]" if ":" in address["host"] else quoted["host"]
    password, port = (f":{quoted[key]}" if key in quoted else "" for key in ("password", "port"))
    options = urlencode({key: address[key] for key in _OPTIONS if key in quoted}, quote_via=quote)
    return f"postgresql://{quoted['user']}{password}@{host}{port}/{quoted['dbname']}{'?' if options else ''}{options}"


def prepared(connection: Connection, previous: Connection | None) -> Connection:
    """Moves the password out of the URL and encrypts it."""
    if connection.is_built_in:
        if connection.name != WAREHOUSE:
            raise RefusedError('The key "url" is missing.')
        return structs.replace(connection, sealed_password="")
    address = parse_url(re.sub(r"\$\{(\w+)\}", _from_environment, connection.url))
    sealed = seal(address.pop("password")) if "password" in address else ""
    # An exported URL has no password. Keep the stored one, but never hand it to another server or user.
    if not sealed and previous and previous.url and _login(parse_url(previous.url)) == _login(address):
        sealed = previous.sealed_password
    return structs.replace(connection, url=build_url(address), sealed_password=sealed)


def ensure_warehouse() -> None:
    if settings.WAREHOUSE_URL and WAREHOUSE not in definitions.names(CONNECTION):
        definitions.save(CONNECTION, Connection(name=WAREHOUSE, description="A database on the embedded server"))


def _login(address: Mapping[str, str]) -> tuple[str, str, str]:
    return address["host"], address.get("port", "5432"), address["user"]


def _from_environment(variable: re.Match[str]) -> str:
    if variable[1] not in os.environ:
        raise RefusedError(f"The environment variable {variable[1]} is not set.", "url")
    return os.environ[variable[1]]


def _exported(connection: Connection) -> Connection | None:
    return None if connection.is_built_in else structs.replace(connection, sealed_password="")


CONNECTION = register(Kind("connection", "connections", Connection, prepare=prepared, exported=_exported))

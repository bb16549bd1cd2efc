"""Connections to databases."""

from collections.abc import Mapping
from typing import Annotated

from django.conf import settings
from msgspec import structs

from connections.addresses import build_url, parse_url, with_defaults
from connections.secrets import seal, unseal
from console import definitions
from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, refers_to, register
from console.shell import FROM_ENVIRONMENT, check_shell, from_environment
from engine.sources import SYSTEMS, Database, Secret

ConnectionName = Annotated[str, refers_to("connection")]
WAREHOUSE = "warehouse"


class Connection(Spec, frozen=True, kw_only=True):
    name: Name
    url: str = ""  # stored without its password; empty for the built-in warehouse, whose address the home knows
    description: str = ""
    sealed_password: str = ""

    @property
    def is_built_in(self) -> bool:
        return not self.url

    @property
    def system(self) -> str:
        return parse_url(self.url)["system"] if self.url else "postgresql"


def check_postgresql(name: str, need: str, field: str) -> None:
    """`need` starts a sentence, such as "A target"."""
    if (system := definitions.get(CONNECTION, name).system) != "postgresql":
        raise RefusedError(
            f'{need} must be in PostgreSQL. "{name}" is {SYSTEMS[system]}, of which only tables and views are read.',
            field,
        )


def database(name: str) -> Database:
    return database_of(definitions.get(CONNECTION, name))


def database_of(connection: Connection) -> Database:
    """The database behind a connection that has been through `prepared`."""
    if connection.is_built_in and not settings.WAREHOUSE_URL:
        raise RefusedError("The built-in warehouse exists only on the embedded PostgreSQL server.")
    address = parse_url(connection.url or settings.WAREHOUSE_URL)
    password = address.pop("password", "") or (connection.sealed_password and unseal(connection.sealed_password))
    system = address.pop("system")
    return Database(connection.name, address, Secret(password), system)


def prepared(connection: Connection, previous: Connection | None) -> Connection:
    """Moves the password out of the URL and encrypts it."""
    if connection.is_built_in:
        if connection.name != WAREHOUSE:
            raise RefusedError('The key "url" is missing.')
        return structs.replace(connection, sealed_password="")
    address = parse_url(FROM_ENVIRONMENT.sub(lambda named: from_environment(named[1], "url"), connection.url))
    before = parse_url(previous.url) if previous and previous.url else None
    _check_files(address, before)
    sealed = seal(address.pop("password")) if "password" in address else ""
    # An exported URL has no password. Keep the stored one, but never hand it to another server or user.
    if not sealed and previous and before and _login(before) == _login(address):
        sealed = previous.sealed_password
    return structs.replace(connection, url=build_url(address), sealed_password=sealed)


def ensure_warehouse() -> None:
    if settings.WAREHOUSE_URL and WAREHOUSE not in definitions.names(CONNECTION):
        definitions.save(CONNECTION, Connection(name=WAREHOUSE, description="A database on the embedded server"))


def _login(address: Mapping[str, str]) -> list[str | None]:
    return [*map(with_defaults(address).get, ("system", "host", "port", "user"))]


def _check_files(address: Mapping[str, str], before: Mapping[str, str] | None) -> None:
    """A page keeps the server's files that a connection has. Those that log it in follow it nowhere else."""
    stored = before or {}
    is_same_login = bool(before and _login(before) == _login(address))
    if address.get("sslrootcert", "") not in ("", "system", stored.get("sslrootcert")):
        check_shell("name a file in sslrootcert", "url")
    for key in ("sslcert", "sslkey"):
        if address.get(key) and not (is_same_login and address[key] == stored.get(key)):
            check_shell(f"name a file in {key}, or use it for another host, port or user", "url")
    # To libpq a host may be a list, in which a path or an empty entry is a socket. That may ask for no password.
    is_socket = "host" in address and any(host.strip()[:1] in "/" for host in address["host"].split(","))
    if is_socket and not (is_same_login and address["dbname"] == stored["dbname"]):
        check_shell("connect through a Unix socket", "url")


def _exported(connection: Connection) -> Connection | None:
    return None if connection.is_built_in else structs.replace(connection, sealed_password="")


CONNECTION = register(
    Kind("connection", "connections", Connection, prepare=prepared, exported=_exported, is_local=True)
)

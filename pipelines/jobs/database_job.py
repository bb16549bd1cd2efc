"""What the job types that work in a database share."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from connections.spec import check_postgresql, database
from console.errors import RefusedError, refusing
from engine.postgres.statements import Statement, quoted_variables, single_query, variables_in
from engine.sources import Database
from pipelines.variable_text import value_of

Sql = Annotated[str, Meta(min_length=1, max_length=100_000)]
Timeout = Annotated[int, Meta(ge=1, le=86_400)]  # seconds
DEFAULT_TIMEOUT = 3600
PREVIEW_TIMEOUT = 10


def postgresql(connection: str | None, field: str = "connection") -> Database:
    check_connection(connection, field)
    return database(connection or "")


def check_connection(connection: str | None, field: str = "connection") -> None:
    if not connection:
        raise RefusedError("Choose a connection.", field)
    check_postgresql(connection, "This job's database", field)


def values_for(script: str, variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value_of(name, variables) for name in variables_in(script)}


def bound_query(script: str, variables: Mapping[str, str]) -> Statement:
    return single_query(script, values_for(script, variables))


def check_query(script: str | None, field: str) -> None:
    with refusing(field):
        single_query(script or "", {})


def quoting_notes(variables: Mapping[str, str], *scripts: str | None) -> tuple[str, ...]:
    quoted = {name for script in scripts for name in quoted_variables(script or "")} & variables.keys()
    return tuple(
        f"${name} stands inside quotes, where it is plain text and not the variable." for name in sorted(quoted)
    )


def with_values(text: str, *statements: Statement) -> str:
    """A description, and what its statements' variables are."""
    given = {name: value for each in statements for name, value in zip(each.names, each.values, strict=True)}
    said = ", ".join(f'${name} is "{value}"' if value else f"${name} is NULL" for name, value in given.items())
    return f"{text} {said}." if said else text

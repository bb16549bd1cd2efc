"""What another database says about a table's columns."""

import warnings
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import mysql
from sqlalchemy.exc import NoSuchTableError, SAWarning

_MYSQL_COLUMNS = sa.text(
    """select column_name, data_type, column_type, numeric_precision, numeric_scale, column_key
       from information_schema.columns where table_schema = coalesce(:schema, database()) and table_name = :name
       order by ordinal_position"""
)


class Described(NamedTuple):
    types: dict[str, Any]  # SQLAlchemy's; empty if there is no such table
    key: list[str]


def described(connection: sa.Connection, schema: str | None, name: str) -> Described:
    if connection.dialect.name == "mysql":
        return _mysql_described(connection, schema, name)
    inspector = sa.inspect(connection)
    try:
        with warnings.catch_warnings(action="ignore", category=SAWarning):  # about a type that it does not know
            types = {each["name"]: each["type"] for each in inspector.get_columns(name, schema)}
    except NoSuchTableError:
        return Described({}, [])
    return Described(types, inspector.get_pk_constraint(name, schema)["constrained_columns"])


def _mysql_described(connection: sa.Connection, schema: str | None, name: str) -> Described:
    """SQLAlchemy would ask for the definition, which a user who may only read a view is not shown."""
    found = Described({}, [])
    for row in connection.execute(_MYSQL_COLUMNS, {"schema": schema, "name": name}):
        column, kind, spelled, precision, scale, key = (
            each.decode() if isinstance(each, bytes) else each for each in row
        )
        if kind == "decimal":
            found.types[column] = mysql.DECIMAL(int(precision), int(scale))
        elif kind == "bigint":
            found.types[column] = mysql.BIGINT(unsigned="unsigned" in spelled)
        else:
            found.types[column] = mysql.base.ischema_names.get(kind, sa.types.NullType)()
        found.key.extend([column] * (key == "PRI"))
    return found

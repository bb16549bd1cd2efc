"""Another database's types and values, as PostgreSQL spells them."""

import json
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from types import NoneType
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from engine.rows.floats import float_texts, shown_texts
from engine.types import DECIMAL, TEXT, ColumnType


def column_type(type_: sa.types.TypeEngine[Any], is_typed: bool) -> ColumnType:
    """Where a database does not enforce a size, the type has none."""
    if isinstance(type_, sa.Boolean):
        return ColumnType.declared("boolean")
    if isinstance(type_, mysql.BIT) or (isinstance(type_, mysql.BIGINT) and type_.unsigned):
        return ColumnType.from_sql("numeric(20,0)")
    if isinstance(type_, sa.Integer | mysql.YEAR):
        return ColumnType.declared("integer")
    if isinstance(type_, sa.Float):
        return ColumnType.from_sql("double precision")
    if isinstance(type_, sa.Numeric):
        is_sized = is_typed and type_.precision and 0 <= (type_.scale or 0) <= type_.precision
        return ColumnType.from_sql(f"numeric({type_.precision},{type_.scale or 0})") if is_sized else DECIMAL
    if isinstance(type_, sa.DateTime):
        has_zone = type_.timezone or isinstance(type_, mysql.TIMESTAMP) or type(type_).__name__ == "DATETIMEOFFSET"
        return ColumnType.declared("timestamptz" if has_zone else "timestamp")
    if isinstance(type_, sa.Date):
        return ColumnType.declared("date")
    return ColumnType.from_sql("bytea") if is_typed and _is_binary(type_) else TEXT


def texts(values: Sequence[Any], type_: ColumnType) -> pl.Series:
    classes = set(map(type, values)) - {NoneType}
    if classes <= {str}:
        return pl.Series(values, dtype=pl.String)
    if classes == {int}:
        return pl.Series(values, dtype=pl.Int128).cast(pl.String)
    floats = pl.Series([each if isinstance(each, float) else None for each in values], dtype=pl.Float64)
    # SQLite keeps decimals as floats, and itself shows them to fifteen digits.
    spelled = (float_texts if type_.kind == "float" else shown_texts)(floats)
    return spelled.fill_null(pl.Series([_text(each, type_) for each in values], dtype=pl.String))


def _text(value: object, type_: ColumnType) -> str | None:
    match value:
        case None | float():
            return None
        case Decimal():
            return f"{value:f}"
        case datetime():
            return value.isoformat(" ")
        case bytes():
            return str(int.from_bytes(value)) if type_.sql == "numeric(20,0)" else f"\\x{value.hex()}"
        case dict() | list():
            return json.dumps(value, default=str)
    return str(value)


def _is_binary(type_: sa.types.TypeEngine[Any]) -> bool:
    return type_.python_type is bytes

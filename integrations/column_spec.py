"""An integration's columns."""

from collections import Counter

from msgspec import field

from console.errors import RefusedError
from console.kinds import Name, Spec
from engine import plan
from engine.errors import LoadError
from engine.layout import check_name
from engine.types import ColumnType


class Column(Spec, frozen=True, kw_only=True):
    name: Name
    source: Name | None = field(default=None, name="from")
    type: str | None = None


def check_columns(columns: tuple[Column, ...]) -> None:
    counts = Counter(column.name for column in columns)
    for number, column in enumerate(columns):
        try:
            if counts[column.name] > 1:
                raise ValueError(f'Two columns are named "{column.name}".')
            check_name(column.name, "column")
            ColumnType.declared(column.type or "text")
        except (ValueError, LoadError) as error:
            raise RefusedError(str(error), f"columns[{number}]") from None


def column_plans(columns: tuple[Column, ...]) -> tuple[plan.Column, ...]:
    return tuple(
        plan.Column(
            column.name, column.source or column.name, ColumnType.declared(column.type) if column.type else None
        )
        for column in columns
    )

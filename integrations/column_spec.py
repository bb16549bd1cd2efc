"""An integration's columns."""

from collections import Counter
from typing import Annotated

from msgspec import Meta, field, to_builtins

from console.errors import RefusedError
from console.kinds import Name, Spec
from engine import plan
from engine.errors import LoadError
from engine.expressions import VARIABLES, Concatenate, DateTo, Expression, Scale, Split, Substring, Text, variables_in
from engine.layout import check_name
from engine.matching import number
from engine.pov import Period
from engine.types import ColumnType
from integrations.pov.calendar import Calendar

MAX_EXPRESSIONS = 20


class Column(Spec, frozen=True, kw_only=True):
    name: Name
    source: Name | None = field(default=None, name="from")
    value: Text | None = None
    debit: Name | None = None
    credit: Name | None = None
    type: str | None = None
    expressions: Annotated[tuple[Expression, ...], Meta(max_length=MAX_EXPRESSIONS)] = ()

    @property
    def expressions_in_words(self) -> list[str]:
        return [
            ", ".join(value if key == "op" else f"{key} “{value}”" for key, value in to_builtins(each).items())
            for each in self.expressions
        ]


def check_columns(columns: tuple[Column, ...]) -> None:
    counts = Counter(column.name for column in columns)
    for position, column in enumerate(columns):
        try:
            if counts[column.name] > 1:
                raise ValueError(f'Two columns are named "{column.name}".')
            check_name(column.name, "column")
            ColumnType.declared(column.type or "text")
            _check_origin(column)
            for expression in column.expressions:
                _check_expression(expression)
        except (ValueError, LoadError) as error:
            raise RefusedError(str(error), f"columns[{position}]") from None
    if columns and all(column.value is not None for column in columns):
        raise RefusedError("At least one column must come from the source.", "columns")


def check_constants(columns: tuple[Column, ...], *, has_file: bool) -> None:
    """The other variables may still come from the run, or from a default."""
    for position, column in enumerate(columns):
        if "FILE" in variables_in(column.value) and not has_file:
            raise RefusedError("$FILE has no value, because the source is not a file.", f"columns[{position}]")


def calendar_for(columns: tuple[Column, ...]) -> tuple[Period, ...]:
    if not any(isinstance(each, DateTo) for column in columns for each in column.expressions):
        return ()
    return tuple(entry.planned() for entry in Calendar.read().entries)


def column_plans(columns: tuple[Column, ...]) -> tuple[plan.Column, ...]:
    return tuple(
        plan.Column(
            column.name,
            "" if column.value is not None else column.debit or column.source or column.name,
            ColumnType.declared(column.type) if column.type else None,
            column.value,
            column.credit,
            column.expressions,
        )
        for column in columns
    )


def _check_origin(column: Column) -> None:
    if sum(map(bool, (column.source, column.value, column.debit or column.credit))) > 1:
        raise ValueError("A column comes from one of these: a source column, a constant, or a debit and a credit.")
    if bool(column.debit) != bool(column.credit) or (column.debit and column.debit == column.credit):
        raise ValueError("A debit and a credit need a source column each.")
    if unknown := sorted(variables_in(column.value) - set(VARIABLES)):
        known = ", ".join(f"${name}" for name in VARIABLES)
        raise ValueError(f"${unknown[0]} is not a variable. Use {known}, or $$ for a dollar sign.")


def _check_expression(expression: Expression) -> None:
    match expression:
        case Substring(start=0) | Split(part=0):
            raise ValueError("Positions count from 1, or from -1 at the end.")
        case Concatenate(text="", column=""):
            raise ValueError("Concatenate needs a text, a column or both.")
        case Scale(by=factor) if number(factor) is None or len(factor) > 30:
            raise ValueError(f'"{factor}" is not a factor. Write a plain number, such as 1000, -1 or 0.001.')

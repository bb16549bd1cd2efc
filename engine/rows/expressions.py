"""Works out a column's expressions, for a whole package at a time."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from engine.errors import LoadError
from engine.expressions import (
    Concatenate,
    DateTo,
    Default,
    Expression,
    Pad,
    Replace,
    Round,
    Scale,
    Split,
    Substring,
    TextExpression,
    Trim,
)
from engine.layout import MOMENT
from engine.pov import Period
from engine.rows import arithmetic
from engine.rows.dates import are_iso_days
from engine.rows.fitting import as_type
from engine.rows.reader import quoted
from engine.rows.values import Values
from engine.types import DECIMAL

MAX_GROWN_BYTES = 64 << 20  # of one column of a package; replacements can multiply a value without end


def evaluated(expression: Expression, values: Values, package: pl.DataFrame, calendar: Sequence[Period]) -> Values:
    match expression:
        case Scale(by=factor):
            numbers = as_type(values, DECIMAL)
            factors = pl.repeat(factor, package.height, eager=True)
            return Values(arithmetic.product(numbers.sound, factors), numbers.faults)
        case Round(decimals=decimals):
            numbers = as_type(values, DECIMAL)
            return Values(arithmetic.rounded(numbers.sound, decimals), numbers.faults)
        case DateTo():
            return _from_date(expression, values if are_iso_days(values.sound) else as_type(values, MOMENT), calendar)
        case _:
            return Values(reworded(expression, values.sound, package), values.faults)


def reworded(expression: TextExpression, texts: pl.Series, package: pl.DataFrame) -> pl.Series:
    """An empty result is a blank."""
    match expression:
        case Default(value=value):
            return texts.set((texts.str.strip_chars() == "").fill_null(True), value)
        case Trim(characters=characters, side=side):
            strip = {"both": "strip_chars", "left": "strip_chars_start", "right": "strip_chars_end"}[side]
            result: pl.Series = getattr(texts.str, strip)(characters or None)
        case Pad(length=length, character=character, side=side):
            filled = texts.set(texts == "", None).str
            result = filled.pad_start(length, character) if side == "left" else filled.pad_end(length, character)
        case Substring(start=start, length=length):
            result = texts.str.slice(start - (start > 0), length)
        case Split(separator=separator, part=part):
            result = texts.str.split(separator).list.get(part - (part > 0), null_on_oob=True)
        case Concatenate(text=text, column=column, side=side):
            own, other = texts.fill_null(""), package[column].fill_null("") if column else ""
            result = own + text + other if side == "right" else other + (text + own)
            result = result.set(result == text, None)
        case Replace(find=find, replacement=replacement):
            _check_growth(texts, expression)
            result = texts.str.replace_all(find, replacement, literal=True)
    return result.set(result == "", None)


def _check_growth(texts: pl.Series, expression: Replace) -> None:
    growth = len(expression.replacement.encode()) - len(expression.find.encode())
    if growth > 0:
        found = texts.str.count_matches(expression.find, literal=True).cast(pl.Int64).sum()
        if texts.estimated_size() + growth * int(found) > MAX_GROWN_BYTES:
            raise LoadError(f"Replacing {quoted(expression.find)} makes the values too long to load.")


def _from_date(expression: DateTo, moments: Values, calendar: Sequence[Period]) -> Values:
    """Goes by the day as it is written, whatever the time zone."""
    if expression.to == "calendar_year":
        return Values(moments.sound.str.head(4), moments.faults)
    days = moments.sound.str.head(len("2026-01-31"))
    spans = sorted(
        (period.start, period.end, period.target if expression.to == "period" else period.year)
        for period in calendar
        if period.start and period.end
    )
    starts, ends, names = (
        pl.Series([str(each) for each in column]) for column in zip((date.min, "", ""), *spans, strict=True)
    )
    places = starts.search_sorted(days.fill_null(str(date.min)), side="right") - 1
    is_within = days <= ends.gather(places)
    found = names.gather(places).set(~is_within.fill_null(False), None)
    return Values(found, moments.faults).refusing([(~is_within, "lies in no period")])

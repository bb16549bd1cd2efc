"""Applies a slice to a package of text."""

import operator
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import reduce
from typing import Any, TypeAlias

import polars as pl

from engine.errors import LoadError
from engine.layout import Field
from engine.matching import NUMBER
from engine.rows.formats import Formats
from engine.rows.periods import passing
from engine.rows.reader import quoted
from engine.rows.values import NUMBER_KINDS, TEXT_KINDS, Values, read_values
from engine.slices import And, Codes, Days, Members, Not, Or, Pattern, Range, Slice
from engine.types import DECIMAL, TEXT, ColumnType

# True or false for each row. Null only where the answer hangs on a value that cannot be read.
Test: TypeAlias = Callable[[pl.DataFrame], pl.Series]
Comparison: TypeAlias = Callable[[Any, Any], Any]


def compiled(predicate: Slice, fields: Sequence[Field], formats: Formats) -> Test:
    match predicate:
        case And(parts) | Or(parts):
            tests = [compiled(part, fields, formats) for part in parts]
            is_and = isinstance(predicate, And)
            return lambda package: reduce(
                operator.and_ if is_and else operator.or_,
                (test(package) for test in tests),
                pl.repeat(is_and, package.height, eager=True),
            )
        case Not(part):
            test = compiled(part, fields, formats)
            return lambda package: ~test(package)
        case Days() | Codes():
            return lambda package: passing(package, predicate, formats)
        case Members(as_text=True) | Range(as_text=True):
            return _Condition(predicate, TEXT, formats)
        case _:
            typed = [each.read_as for each in fields if each.source == predicate.column]
            column_type = next((each for each in typed if each.kind not in TEXT_KINDS), TEXT)
            return _Condition(predicate, column_type, formats)


class _Condition:
    def __init__(self, predicate: Members | Range | Pattern, column_type: ColumnType, formats: Formats) -> None:
        self._predicate, self._type, self._formats = predicate, column_type, formats
        self._members: list[str] = []
        self._bounds: list[tuple[Comparison, str]] = []
        if isinstance(predicate, Members):
            self._members = self._typed([value for value in predicate.values if value is not None])
        elif isinstance(predicate, Range):
            above = operator.ge if predicate.includes_low else operator.gt
            below = operator.le if predicate.includes_high else operator.lt
            given = ((above, predicate.low), (below, predicate.high))
            self._bounds = [(compare, self._typed([bound])[0]) for compare, bound in given if bound is not None]

    def __call__(self, package: pl.DataFrame) -> pl.Series:
        column = self._predicate.column
        values = Values(package.get_column(column))
        if self._type != TEXT:
            # Without its size, so that a value too large for the target can still lie outside the filter.
            values = self._formats.read(package, column, DECIMAL if self._type.kind in NUMBER_KINDS else self._type)
        texts = values.sound
        match self._predicate:
            case Members(_, members):
                passes = self._among_members(texts).fill_null(None in members)
            case Range():
                passes = self._within_bounds(package, texts).fill_null(False)
            case Pattern() as pattern:
                passes = texts.str.contains(regex_of(pattern)).fill_null(False)
        return passes if values.faults is None else passes.set(values.faults.is_not_null(), None)

    def _typed(self, texts: list[str]) -> list[str]:
        if self._type == TEXT:
            return texts
        values = read_values(pl.Series(texts, dtype=pl.String), self._type)
        if values.faults is not None:
            row = values.faults.is_not_null().arg_true()[0]
            raise LoadError(
                f"The filter on {quoted(self._predicate.column)}: {quoted(texts[row])} {values.faults[row]}."
            )
        return values.texts.to_list()

    def _among_members(self, texts: pl.Series) -> pl.Series:
        members = pl.Series(self._members, dtype=pl.String)
        return self._comparable(texts).is_in(self._comparable(members).implode())

    def _within_bounds(self, package: pl.DataFrame, texts: pl.Series) -> pl.Series:
        if self._type.kind in NUMBER_KINDS:
            return _numbers_within(texts, self._bounds)
        passes = texts.is_not_null()
        for compare, bound in self._bounds:
            passes &= compare(self._comparable(texts), self._comparable(pl.Series([bound])))
        is_numeric = [NUMBER.fullmatch(bound) for _, bound in self._bounds]
        is_spelling = isinstance(self._predicate, Range) and self._predicate.as_text
        if self._type == TEXT and is_numeric and all(is_numeric) and not is_spelling:
            numbers = self._formats.read(package, self._predicate.column, DECIMAL).sound
            return _numbers_within(numbers, self._bounds).zip_with(numbers.is_not_null(), passes)
        return passes

    def _comparable(self, texts: pl.Series) -> pl.Series:
        """One form for each value."""
        if self._type.kind in NUMBER_KINDS:
            return texts.str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "$1").str.replace("^-0$", "0")
        if self._type.kind in ("timestamp", "timestamptz"):
            zone = "%:z" if self._type.kind == "timestamptz" else ""
            return texts.str.to_datetime(f"%Y-%m-%d %H:%M:%S%.f{zone}", time_unit="us")
        return texts


def _numbers_within(numbers: pl.Series, bounds: list[tuple[Comparison, str]]) -> pl.Series:
    """Floats keep numbers in order but may merge close ones, so a tie with a bound is settled exactly."""
    floats = numbers.cast(pl.Float64)
    passes = numbers.is_not_null()
    for compare, bound in bounds:
        is_tied = floats == float(bound)
        exact = [text for text in numbers.filter(is_tied).unique() if compare(Decimal(text), Decimal(bound))]
        passes &= numbers.is_in(exact).zip_with(is_tied, compare(floats, float(bound)))
    return passes


def regex_of(pattern: Pattern) -> str:
    wildcards = {"*": ".*", "?": "."}
    pieces = (wildcards[each] if is_wild else pl.escape_regex(each) for each, is_wild in pattern.pieces())
    return f"(?s)^{''.join(pieces)}$"

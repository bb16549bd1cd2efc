"""Finds each source row's period, by its date or by its codes."""

from collections.abc import Sequence

import polars as pl

from engine.pov import Period, PointOfView
from engine.rows import dates
from engine.rows.formats import Formats
from engine.rows.values import Values
from engine.slices import And, Codes, Days
from engine.types import ColumnType

_DATE = ColumnType.from_sql("date")
_BETWEEN_CODES = "\0"


def row_periods(package: pl.DataFrame, pov: PointOfView | None, formats: Formats) -> Values:
    """The periods' names. A fault is about the row's value in the first of `pov.source_columns`."""
    if pov and pov.date_column:
        return _by_date(days_in(package, pov.date_column, formats), pov.periods)
    if pov and pov.code_column:
        return _by_code(package, pov.code_column, pov.year_column, pov.periods)
    name = pov.periods[0].name if pov and pov.periods else None
    return Values(pl.repeat(name, package.height, dtype=pl.String, eager=True))


def passing(package: pl.DataFrame, predicate: Days | Codes, formats: Formats) -> pl.Series:
    """Null where the date cannot be read."""
    if isinstance(predicate, Codes):
        return _plain_codes(package[predicate.column]).is_in(predicate.codes).fill_null(False)
    days = days_in(package, predicate.column, formats)
    passes = ((days.texts >= predicate.first.isoformat()) & (days.texts <= predicate.last.isoformat())).fill_null(False)
    return passes if days.faults is None else passes.set(days.faults.is_not_null(), None)


def days_in(package: pl.DataFrame, column: str, formats: Formats) -> Values:
    texts = package[column]
    if dates.are_iso_days(texts):
        return Values(texts)
    return formats.read(package.with_columns(dates.day_part(texts).replace("", None)), column, _DATE)


def _by_date(days: Values, periods: Sequence[Period]) -> Values:
    dated = [period for period in periods if period.start]
    sound = days.sound
    starts = pl.Series([str(period.start) for period in dated], dtype=pl.String)
    distinct = sound.unique().drop_nulls()
    latest = zip(distinct, starts.search_sorted(distinct, side="right"), strict=True)
    owners = {day: dated[at - 1].name for day, at in latest if at and day <= str(dated[at - 1].end)}
    names = sound.replace_strict(owners, default=None, return_dtype=pl.String)
    return Values(names, days.faults).refusing(
        [(sound.is_null(), "a date is required, to find the row's period"), (names.is_null(), "is in no period")]
    )


def _by_code(package: pl.DataFrame, code_column: str, year_column: str | None, periods: Sequence[Period]) -> Values:
    codes = _plain_codes(package[code_column])
    keys = _plain_codes(package[year_column]) + _BETWEEN_CODES + codes if year_column else codes
    owners = {key: period.name for period in periods for key in _keys(period)}
    names = keys.replace_strict(owners, default=None, return_dtype=pl.String)
    if not names.has_nulls():
        return Values(names)
    fault: str | pl.Series = "is the code of no period, or of one in each year (then choose a year code column)"
    if year_column:
        years = package[year_column].str.head(20).str.replace_all(r"\p{C}", "?").fill_null("")
        fault = 'is the code of no period in the year "' + years + '"'
    return Values(names).refusing([(codes.is_null(), "a period code is required"), (names.is_null(), fault)])


def _keys(period: Period) -> list[str]:
    match period.rows:
        case And((Codes(_, years), Codes(_, codes))):
            return [year + _BETWEEN_CODES + code for year in years for code in codes]
        case Codes(_, codes):
            return list(codes)
    return []


def _plain_codes(texts: pl.Series) -> pl.Series:
    plain = {text: Codes.plain(text) for text in texts.unique().drop_nulls()}
    return texts.replace_strict(plain, default=None, return_dtype=pl.String)

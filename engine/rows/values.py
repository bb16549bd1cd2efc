"""Reads a column of text as one type, and says of each value that does not fit why it does not."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import polars as pl

from engine.rows import dates, numbers
from engine.sources import DateOrder, DecimalMark
from engine.types import ColumnType

TEXT_KINDS = ("text", "other")  # only PostgreSQL can check the others
NUMBER_KINDS = ("integer", "decimal", "float")
DATE_KINDS = ("date", "timestamp", "timestamptz")

# Spreadsheets count from 1900 or from 1904, and some ledgers write year and day in five digits.
_DAY_NUMBER = "is not a date; if it is a spreadsheet's day number, format the column as dates and save it again"
_COMMA_IN_XML = "has a comma, which XML's numbers do not; set the source's decimal mark (decimal_mark)"
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1", "wahr", "ja", "vrai", "oui"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0", "falsch", "nein", "faux", "non"), "false"),
}


@dataclass(frozen=True)
class Format:
    decimal_mark: DecimalMark = "point"
    date_order: DateOrder | None = None
    reason: str = ""  # what settled it, for a value that contradicts it
    has_thousands: bool = True


@dataclass(frozen=True)
class Values:
    """Text that PostgreSQL reads unchanged. A fault ends a sentence that starts with the value."""

    texts: pl.Series  # meaningless where there is a fault
    faults: pl.Series | None = None  # None if all are sound

    def refusing(self, checks: Iterable[tuple[pl.Series, str | pl.Series]]) -> "Values":
        """With a fault wherever a check is true. A value keeps its first fault."""
        faults = self.faults
        for is_wrong, fault in checks:
            if is_wrong.any():
                found = pl.select(pl.when(is_wrong).then(pl.lit(fault))).to_series()
                faults = found if faults is None else faults.fill_null(found)
        return Values(self.texts, faults)

    def after(self, earlier: "Values") -> "Values":
        """These texts, which were made from the earlier ones, so that those faults come first."""
        if earlier.faults is None or self.faults is None:
            return Values(self.texts, self.faults if earlier.faults is None else earlier.faults)
        return Values(self.texts, earlier.faults.fill_null(self.faults))

    @property
    def sound(self) -> pl.Series:
        """The texts, with null for those at fault."""
        return self.texts if self.faults is None else self.texts.set(self.faults.is_not_null(), None)


PLAIN = Format()
XML = Format(has_thousands=False)


def need_no_work(texts: pl.Series, column_type: ColumnType, mark: DecimalMark | None) -> bool:
    """A quick look at whether PostgreSQL can take all of these as they are. `mark` is None until it is settled."""
    if column_type.kind == "date":
        return dates.are_iso_days(texts)
    return column_type.is_exact_number and numbers.plainly_fit(texts, column_type, has_point=mark == "point")


def read_values(texts: pl.Series, column_type: ColumnType, written: Format = PLAIN) -> Values:
    if column_type.kind in NUMBER_KINDS:
        return _numbers(texts, column_type, written)
    if column_type.kind in DATE_KINDS:
        return _once_each(texts, partial(_dates, column_type=column_type, written=written))
    if column_type.kind == "boolean":
        return _once_each(texts, _booleans)
    checks = []
    if texts.str.join().str.contains("\0", literal=True).item():  # one long search is quicker than many short ones
        checks.append((texts.str.contains("\0", literal=True), "holds a NUL byte, which PostgreSQL cannot store"))
    if column_type.decimals is not None:
        is_finer = texts.str.contains(rf"\.[0-9]{{{max(column_type.decimals, 0)}}}0*[1-9]")
        checks.append((is_finer, f"would be rounded in {column_type.sql}"))
    if column_type.length:
        checks.append((texts.str.len_chars() > column_type.length, f"is longer than {column_type.length} characters"))
    return Values(texts).refusing(checks)


def _once_each(texts: pl.Series, read: Callable[[pl.Series], Values]) -> Values:
    distinct = texts.unique()
    if 2 * len(distinct) >= len(texts):
        return read(texts)
    values = read(distinct)
    places = texts.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    return Values(values.texts.gather(places), None if values.faults is None else values.faults.gather(places))


def _booleans(texts: pl.Series) -> Values:
    truths = texts.str.strip_chars().str.to_lowercase().replace_strict(_BOOLEANS, default=None)
    return Values(truths).refusing([(_lost(texts, truths), "is neither true nor false")])


def _numbers(texts: pl.Series, column_type: ColumnType, written: Format) -> Values:
    plain = numbers.plain_numbers(texts, written.decimal_mark)
    values = Values(numbers.without_fraction(plain) if column_type.kind == "integer" else plain)
    if not written.has_thousands:
        values = values.refusing([(texts.str.contains(",", literal=True), _COMMA_IN_XML)])
    if plain.null_count() > texts.null_count():
        unread = _lost(texts, plain)
        otherwise = numbers.plain_numbers(texts, "comma" if written.decimal_mark == "point" else "point")
        contradiction = f"is not a number with a decimal {written.decimal_mark}{written.reason}"
        values = values.refusing([(unread & otherwise.is_not_null(), contradiction), (unread, "is not a number")])
    return values.refusing(numbers.misfits(plain, column_type))


def _dates(texts: pl.Series, column_type: ColumnType, written: Format) -> Values:
    day_texts, clocks, zones = dates.parts(texts)
    days = dates.iso_days(day_texts, written.date_order)
    checks = []
    if (unread := _lost(texts, days)).any():
        otherwise = dates.iso_days(day_texts, "day_first").fill_null(dates.iso_days(day_texts, "month_first"))
        contradiction = "can be read as more than one date; write it year first, as in 2026-03-31"
        if written == XML:
            contradiction = "can be read as more than one date; set the source's date order (date_order)"
        if written.date_order:
            contradiction = f"is not a date with the {written.date_order.replace('_', ' ')}{written.reason}"
        checks += [
            (unread & otherwise.is_not_null(), contradiction),
            (unread & texts.str.contains(r"^[0-9]{5}(?:[.,][0-9]+)?$"), _DAY_NUMBER),
            (unread, "is not a date"),
        ]
    checks.append((clocks.is_null() | zones.is_null(), "has an impossible time"))
    if column_type.kind == "date":
        checks.append((clocks.str.contains("[1-9]"), "has a time of day, which a date column would lose"))
        return Values(days).refusing(checks)
    digits = 6 if column_type.precision is None else column_type.precision
    checks.append((clocks.str.contains(rf"\.[0-9]{{{digits}}}0*[1-9]"), f"would be rounded in {column_type.sql}"))
    moments = days + " " + clocks.str.head(len("00:00:00.000000"))
    if column_type.kind == "timestamptz":
        return Values(moments + zones).refusing(checks)
    return Values(moments).refusing([*checks, (zones != "+00:00", "has a time zone, which this column would lose")])


def _lost(texts: pl.Series, results: pl.Series) -> pl.Series:
    return texts.is_not_null() & results.is_null()

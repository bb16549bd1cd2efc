"""Settles a file's decimal mark and each column's date order, once for a load and only if a value depends on it.

The first value in the file that can be read just one way decides, so the size of the packages makes no difference.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl
from msgspec import structs

from engine.errors import LoadError
from engine.layout import LINE, LINES_PER_FILE
from engine.rows import dates
from engine.rows.day_numbers import as_dates
from engine.rows.numbers import plain_numbers
from engine.rows.reader import LACKS, NATURE, NOT_CALCULATED, FileReader, Reader, quoted
from engine.rows.values import (
    DATE_KINDS,
    NUMBER_KINDS,
    PLAIN,
    TEXT_KINDS,
    XML,
    Format,
    Values,
    need_no_work,
    read_values,
)
from engine.sources import DateOrder, DecimalMark, FileSource
from engine.types import DECIMAL, ColumnType

EITHER, LIKELY = "either", "likely "  # what a value shows, if not one format for certain


class Sighting(NamedTuple):
    line: int
    column: str
    text: str

    @property
    def reason(self) -> str:
        where = f" on line {self.line}" if self.line < LINES_PER_FILE else ""
        return f", as {quoted(self.text)}{where} is"


class Formats:
    def __init__(self, reader: Reader, number_columns: Mapping[str, Sequence[ColumnType]], amounts: Sequence[str]):
        """`number_columns` gives the types that each must fit. Both it and `amounts` name source columns."""
        self._file = reader if isinstance(reader, FileReader) else None
        self._number_columns = number_columns
        self._amounts = amounts
        self._numbers: Format | None = None
        self._dates: dict[str, Format] = {}
        self._marked: list[str] = []  # the columns in which the decimal mark was looked for

    @property
    def decimal_mark(self) -> DecimalMark | None:
        """None until it is settled."""
        if not self._file:
            return "point"
        if self._file.source.record:
            return self._file.source.decimal_mark or "point"
        return self._numbers.decimal_mark if self._numbers else self._file.source.decimal_mark

    def settled(self, source: FileSource) -> FileSource:
        """With what has been found as its settings, so that any part of its rows can be read alike by itself."""
        if source.record:
            return source
        orders = {each.date_order for each in self._dates.values()}
        order = orders.pop() if len(orders) == 1 else source.date_order
        return structs.replace(source, decimal_mark=self.decimal_mark, date_order=order)

    def signs(self) -> Iterator[tuple[str, pl.Series, pl.Series]]:
        """For each format that had to be settled: the column of dates or else "", lines, and what each one shows."""
        if self._file and (columns := [*self._marked, *self._dates]):
            for package in self._file.look_ahead(list(dict.fromkeys(columns))):
                for column in self._marked:
                    # What a number shows depends only on its shape, and there are few of those.
                    shapes = _typed(package, column).str.replace_many(list("23456789"), ["1"])
                    distinct = shapes.drop_nulls().unique()
                    signs = self._mark_signs(self._file, distinct, column)
                    yield (
                        "",
                        package[LINE],
                        shapes.replace_strict(distinct, signs, default=None, return_dtype=pl.String),
                    )
                for column in self._dates:
                    yield column, package[LINE], _orders(package.get_column(column))

    def read(self, package: pl.DataFrame, column: str, column_type: ColumnType) -> Values:
        values = (self._mixed_values if NATURE + column in package else self._values)(package, column, column_type)
        if LACKS in package and column_type.kind not in TEXT_KINDS:
            return values.refusing([(package[LACKS].list.contains(column), "the row ends before this column")])
        return values

    def _mixed_values(self, package: pl.DataFrame, column: str, column_type: ColumnType) -> Values:
        """Only typed text depends on the file's decimal mark."""
        texts, is_number = package.get_column(column), package.get_column(NATURE + column).eq_missing("number")
        if column_type.kind in NUMBER_KINDS:
            typed = self._values(package.with_columns(_typed(package, column)), column, column_type)
            numbers = texts.set(~is_number, None)
            stored = (
                Values(numbers) if need_no_work(numbers, column_type, "point") else read_values(numbers, column_type)
            )
            texts, parts = stored.texts.zip_with(is_number, typed.texts), [stored, typed]
        else:
            parts = [self._values(package, column, column_type)]
            texts = parts[0].texts
        faults = [each.faults for each in (cell_values(package, column), *parts) if each.faults is not None]
        return Values(texts).refusing((each.is_not_null(), each) for each in faults)

    def _values(self, package: pl.DataFrame, column: str, column_type: ColumnType) -> Values:
        texts, written = package.get_column(column), PLAIN
        if need_no_work(texts, column_type, self.decimal_mark):
            return Values(texts)
        if self._file and column_type.kind in NUMBER_KINDS:
            written = self._number_format(self._file, package, column)
        elif self._file and column_type.kind in DATE_KINDS:
            written = self._date_format(self._file, package, column)
            texts = self._without_day_numbers(self._file, texts, column)
        return read_values(texts, column_type, written)

    def _number_format(self, file: FileReader, package: pl.DataFrame, column: str) -> Format:
        if file.source.decimal_mark:
            return Format(file.source.decimal_mark, reason=", which the source's decimal mark setting asks for")
        if file.source.record:
            return XML
        if self._numbers:
            return self._numbers
        needing = _first(package, column, _marks(package.get_column(column)).is_not_null())
        if not needing:
            return PLAIN
        self._marked = list(dict.fromkeys([*self._number_columns, column]))
        found = self._find_mark(file, self._marked)
        if not found:
            raise _two_ways(file, needing, "a whole number or as one with decimals", "decimal mark", "point or comma")
        sighting, mark = found
        file.notes.append(f"Numbers have a decimal {mark}, going by {quoted(sighting.text)} on line {sighting.line}.")
        self._numbers = Format(mark, reason=sighting.reason)
        return self._numbers

    def _find_mark(self, file: FileReader, columns: list[str]) -> tuple[Sighting, DecimalMark] | None:
        likely: list[tuple[Sighting, DecimalMark]] = []
        for package in file.look_ahead(columns):
            certain: list[tuple[Sighting, DecimalMark]] = []
            for column in columns:
                signs = self._mark_signs(file, _typed(package, column), column)
                for mark in ("point", "comma"):
                    if sighting := _first(package, column, signs == mark):
                        certain.append((sighting, mark))
                    if sighting := _first(package, column, signs == LIKELY + mark):
                        likely = [min([*likely, (sighting, mark)])]
            if certain:
                return min(certain)
        return likely[0] if likely else None

    def _mark_signs(self, file: FileReader, texts: pl.Series, column: str) -> pl.Series:
        marks, has_commas = _marks(texts), file.source.separator == ","
        if has_commas:
            marks = marks.set(texts.str.contains(r"^[^,]*\.[0-9]{3}[^,]*$") & (marks == EITHER), "point")
        if self._has_thousands(column, has_commas) and (is_open := marks == EITHER).any():
            has_comma = texts.str.contains(",", literal=True)
            marks = marks.set(is_open & has_comma, f"{LIKELY}point").set(is_open & ~has_comma, f"{LIKELY}comma")
        return marks

    def _has_thousands(self, column: str, has_commas: bool) -> bool:
        """Whether `1,234` in this column can hardly have three decimals."""
        types = self._number_columns.get(column, [DECIMAL])
        is_coarse = any(each.kind == "integer" or (each.scale is not None and each.scale < 3) for each in types)
        return is_coarse or (has_commas and column in self._amounts)

    def _without_day_numbers(self, file: FileReader, texts: pl.Series, column: str) -> pl.Series:
        if file.source.record or (spelled := as_dates(texts, file.source.counts_from_1904)) is None:
            return texts
        year = 1904 if file.source.counts_from_1904 else 1900
        if (
            note := f"Numbers in {quoted(column)} are read as Excel's dates, which count from {year}."
        ) not in file.notes:
            file.notes.append(note)
        return spelled

    def _date_format(self, file: FileReader, package: pl.DataFrame, column: str) -> Format:
        if file.source.date_order:
            return Format(date_order=file.source.date_order, reason=", which the source's date order setting asks for")
        if file.source.record:
            return XML
        if column in self._dates:
            return self._dates[column]
        needing = _first(package, column, _orders(package.get_column(column)).is_not_null())
        if not needing:
            return PLAIN
        for ahead in file.look_ahead([column]):
            orders = _orders(ahead.get_column(column))
            orders = orders.set(orders == EITHER, None)
            if sighting := _first(ahead, column, orders.is_not_null()):
                order: DateOrder = orders.drop_nulls()[0]
                file.notes.append(
                    f"Dates in {quoted(column)} have the {order.replace('_', ' ')}, "
                    f"going by {quoted(sighting.text)} on line {sighting.line}."
                )
                self._dates[column] = Format(date_order=order, reason=sighting.reason)
                return self._dates[column]
        raise _two_ways(file, needing, "more than one date", "date order", "day first or month first")


def cell_values(package: pl.DataFrame, column: str) -> Values:
    """The column as it was read. Only a workbook's errors are at fault."""
    values = Values(package.get_column(column))
    if NATURE + column not in package:
        return values
    is_error = package.get_column(NATURE + column).eq_missing("error")
    is_formula = is_error & values.texts.str.starts_with("=")
    return values.refusing([(is_formula, NOT_CALCULATED), (is_error, "is an error in the workbook")])


def _typed(package: pl.DataFrame, column: str) -> pl.Series:
    """The column's text cells."""
    texts = package.get_column(column)
    return texts.set(package.get_column(NATURE + column).is_not_null(), None) if NATURE + column in package else texts


def _marks(texts: pl.Series) -> pl.Series:
    """The decimal mark that each text shows: point, comma, `either` if they give two numbers, or null."""
    if not texts.str.contains("[.,]").any():
        return texts.clear(len(texts))
    return _telling(plain_numbers(texts, "point"), "point", plain_numbers(texts, "comma"), "comma")


def _orders(texts: pl.Series) -> pl.Series:
    """Likewise for the order of day and month."""
    days = dates.day_part(texts)
    orders = _telling(
        dates.iso_days(days, "day_first"), "day_first", dates.iso_days(days, "month_first"), "month_first"
    )
    unsure = [day for day in days.unique().drop_nulls() if dates.may_start_with_year(day) and any(dates.readings(day))]
    return orders.set(days.is_in(unsure), EITHER)


def _telling(one: pl.Series, one_way: str, other: pl.Series, other_way: str) -> pl.Series:
    way = pl.when(other.is_null()).then(pl.lit(one_way)).when(one.is_null()).then(pl.lit(other_way))
    return pl.select(pl.when(one.ne_missing(other)).then(way.otherwise(pl.lit(EITHER)))).to_series()


def _first(package: pl.DataFrame, column: str, where: pl.Series) -> Sighting | None:
    rows = where.arg_true()
    return Sighting(package[LINE][rows[0]], column, package[column][rows[0]]) if len(rows) else None


def _two_ways(file: FileReader, sighting: Sighting, ways: str, setting: str, choices: str) -> LoadError:
    return LoadError(
        f"{file.place({LINE: sighting.line})}, column {quoted(sighting.column)}: {quoted(sighting.text)} can be read "
        f"as {ways}, and no other value settles it. Set the source's {setting} ({setting.replace(' ', '_')}) "
        f"to {choices}."
    )

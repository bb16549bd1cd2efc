"""Turns a reader's text into rows that fit the target, and accounts for each one."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from engine.errors import LoadError
from engine.layout import LINE, RESERVED_PREFIX, Field
from engine.rows.filtering import compiled
from engine.rows.formats import Formats
from engine.rows.numbers import plain_numbers
from engine.rows.reader import FileReader, Reader, quoted
from engine.rows.sums import sums_by
from engine.rows.total_rows import TotalRows
from engine.rows.values import DATE_KINDS, NUMBER_KINDS, Values, need_no_work, read_values
from engine.slices import EVERYTHING, Slice, columns_of
from engine.splitting import MAX_MEMBERS, Member
from engine.tally import Tally
from engine.types import ColumnType

_MEMBER = f"{RESERVED_PREFIX}member"
# What a database column of these kinds may hold besides numbers and dates.
_SPECIAL = {"float": ["NaN", "Infinity", "-Infinity"], **{kind: ["infinity", "-infinity"] for kind in DATE_KINDS}}


@dataclass(frozen=True)
class Package:
    rows: pl.DataFrame  # the sound rows: a column of text for each field, then LINE
    tallies: dict[Member, Tally]  # bad rows count as read and rejected

    def csv(self, with_line: bool) -> bytes:
        """For `COPY ... FROM STDIN (FORMAT csv)`."""
        rows = self.rows if with_line else self.rows.drop(LINE)
        text = io.BytesIO()
        # Unquoted and alone on a line, `\.` would end the COPY.
        rows.write_csv(text, include_header=False, quote_style="non_numeric" if rows.width == 1 else "necessary")
        return text.getvalue()


def converted(
    reader: Reader,
    fields: Sequence[Field],
    *,
    amounts: Sequence[str],
    filter: Slice = EVERYTHING,
    dimension: str | None = None,
) -> Iterator[Package]:
    """A bad value becomes its member's problem. Only a fault of the whole source raises."""
    formats = Formats(reader, _number_columns(fields), [each.source for each in fields if each.name in amounts])
    passes = compiled(filter, fields, formats)
    needed = [*(each.source for each in fields), *columns_of(filter), *reader.key, *([dimension] if dimension else [])]
    totals = None
    if isinstance(reader, FileReader) and reader.source.total_rows:
        totals = TotalRows(reader, fields, amounts, formats)
        needed += totals.needs
    members: set[Member] = set()
    has_problems = False
    for package in reader.packages(list(dict.fromkeys(needed))):
        if totals:
            package = totals.without(package)
        if filter != EVERYTHING:
            # A row that hangs on an unreadable value stays, for that value to be named below.
            package = package.filter(passes(package).fill_null(True))
        columns = {each.name: _read_field(package, each, formats, each.name in amounts) for each in fields}
        sound, rejects = _sorted_out(reader, package, fields, columns, dimension)
        result = Package(sound.drop(_MEMBER), _tallies(sound, rejects, amounts, dimension))
        members.update(result.tallies)
        if len(members) > MAX_MEMBERS:
            raise LoadError(
                f'"{dimension}" has more than {MAX_MEMBERS:,} members, the most that a split takes. '
                "Please split on a column with fewer values."
            )
        has_problems = has_problems or result.rows.height < package.height
        yield result
    if totals and totals.unchecked and not has_problems:
        raise LoadError(totals.unchecked)


def _number_columns(fields: Sequence[Field]) -> dict[str, list[ColumnType]]:
    types: dict[str, list[ColumnType]] = {}
    for field in fields:
        if field.read_as.kind in NUMBER_KINDS:
            types.setdefault(field.source, []).extend((field.read_as, field.type))
    return types


def _read_field(package: pl.DataFrame, field: Field, formats: Formats, is_amount: bool) -> Values:
    texts = package.get_column(field.source)
    if field.passes_through:
        values = Values(texts)
        if is_amount:
            values = values.refusing([(texts.str.contains("[Nn]"), "is not a number")])  # NaN and Infinity
    else:
        values = _kept_special(texts, field, _fitted(formats.read(package, field.source, field.read_as), field))
    if field.required and texts.has_nulls():
        values = values.refusing([(texts.is_null(), "a value is required")])
    return values


def _fitted(values: Values, field: Field) -> Values:
    if field.type.holds(field.read_as):
        return values
    texts = plain_numbers(values.sound, "point") if field.read_as.kind == "integer" else values.sound
    if need_no_work(texts, field.type, "point"):
        return Values(texts, values.faults)
    stored = read_values(texts, field.type)
    checks = [] if stored.faults is None else [(stored.faults.is_not_null(), stored.faults)]
    return Values(stored.texts, values.faults).refusing(checks)


def _kept_special(texts: pl.Series, field: Field, values: Values) -> Values:
    if values.faults is None or field.source_type is None:
        return values
    special = _SPECIAL.get(field.type.kind, [])
    is_special = texts.is_in(special if _SPECIAL.get(field.read_as.kind) == special else []).fill_null(False)
    return Values(texts.zip_with(is_special, values.texts)).refusing(
        [(values.faults.is_not_null() & ~is_special, values.faults)]
    )


def _sorted_out(
    reader: Reader, package: pl.DataFrame, fields: Sequence[Field], columns: dict[str, Values], dimension: str | None
) -> tuple[pl.DataFrame, dict[Member, Tally]]:
    """The sound rows with their members, and an account of the others."""
    rows = pl.DataFrame({**{name: values.texts for name, values in columns.items()}, LINE: package[LINE]})
    rows = rows.with_columns(pl.lit(package[dimension] if dimension else None, dtype=pl.String).alias(_MEMBER))
    faults = [(field, found) for field in fields if (found := columns[field.name].faults) is not None]
    if not faults:
        return rows, {}
    is_bad = pl.select(pl.any_horizontal(found.is_not_null() for _, found in faults)).to_series()
    bad = rows.select(_MEMBER).with_row_index().filter(is_bad).group_by(_MEMBER, maintain_order=True)
    rejects = {}
    for member, row, count in bad.agg(pl.first("index"), pl.len()).rows():
        field, fault = next((field, found[row]) for field, found in faults if found[row])
        cells = package.row(row, named=True)
        value = "" if cells[field.source] is None else f"{quoted(cells[field.source])} "
        problem = f"{reader.place(cells)}, column {quoted(field.source)}: {value}{fault}."
        rejects[member] = Tally(read=count, rejected=count, problem=problem)
    return rows.filter(~is_bad), rejects


def _tallies(
    sound: pl.DataFrame, rejects: dict[Member, Tally], amounts: Sequence[str], dimension: str | None
) -> dict[Member, Tally]:
    nothing = Tally(totals=dict.fromkeys(amounts, Decimal(0)))
    tallies: dict[Member, Tally] = {} if dimension else {None: nothing}
    for member, count, sums in sums_by(sound[_MEMBER], [sound[name] for name in amounts]):
        tallies[member] = Tally(count, totals=dict(zip(amounts, sums, strict=True)))
    for member, rejected in rejects.items():
        tallies[member] = tallies.get(member, nothing) + rejected
    return tallies

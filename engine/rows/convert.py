"""Turns a reader's text into rows that fit the target, and accounts for each one."""

import dataclasses
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from engine.bindings import Unknown
from engine.errors import LoadError
from engine.layout import LINE, MEMBER, Field
from engine.mappings import column_named
from engine.plan import LoadPlan
from engine.rows.accounting import Account
from engine.rows.computing import Computed, Computer, FileNames, as_read
from engine.rows.filtering import compiled
from engine.rows.formats import Formats
from engine.rows.labelling import Labelling
from engine.rows.membership import LeftOut
from engine.rows.reader import FileReader, Reader, quoted
from engine.rows.reworded import RewordedFile, is_reworded, readings, with_reworded
from engine.rows.total_looks import TotalLooks
from engine.rows.total_rows import TotalRows
from engine.rows.unpivot import UnpivotedFile
from engine.rows.values import NUMBER_KINDS
from engine.slices import EVERYTHING, Slice, columns_of
from engine.split_methods.method import Member
from engine.tally import Tally
from engine.transform import columns_read
from engine.types import ColumnType

CSV_BATCH_ROWS = 8192  # with Polars' own 1,024, writing takes nearly twice as long

Trace = Literal["none", "invalid", "all"]


@dataclass(frozen=True)
class Package:
    rows: pl.DataFrame  # the sound rows: text for each field, LINE, and MEMBER if each child is published
    tallies: dict[Member, Tally]  # bad rows count as read and rejected
    trace: pl.DataFrame | None = None  # what became of the rows that were asked for, if there are any
    left_out: Mapping[str, Unknown] = dataclasses.field(default_factory=dict)  # by member filters, so far
    formats: Formats | None = None
    notices: Sequence[str] = ()  # about the whole source, so far

    def csv(self, with_line: bool) -> bytes:
        """For `COPY ... FROM STDIN (FORMAT csv)`."""
        rows = self.rows if with_line else self.rows.drop(LINE)
        text = io.BytesIO()
        # Unquoted and alone on a line, `\.` would end the COPY.
        quoting: Literal["non_numeric", "necessary"] = "non_numeric" if rows.width == 1 else "necessary"
        rows.write_csv(text, include_header=False, quote_style=quoting, batch_size=CSV_BATCH_ROWS)
        return text.getvalue()


@dataclass(frozen=True)
class PossibleTotals:
    """Among gathered files."""

    lines: list[int]  # for which `loaded` would look at the whole file, to see whether they are totals
    checked: list[int]  # totals that need no such look, provided that the files agree on the formats
    formats: Formats


def loaded(
    plan: LoadPlan,
    reader: Reader,
    fields: Sequence[Field],
    *,
    filter: Slice = EVERYTHING,
    dimension: str | None = None,
    trace: Trace = "none",
    labeller: Labelling | None = None,
    most_rows: int | None = None,  # of a package
    file_names: FileNames | None = None,
    with_members: bool = False,
) -> Iterator[Package]:
    """The plan's whole transform. A bad row is its member's problem, unless the plan rejects such rows."""
    rows = _Rows(reader, fields, plan.target.amounts, filter, MEMBER if labeller else dimension)
    rows.labeller, rows.bound, rows.most_rows = labeller, [each.column for each in plan.bindings], most_rows
    file = file_names or reader.label.partition(', sheet "')[0]
    computer = Computer(plan, fields, rows.formats, file, is_traced=trace != "none")
    reader.notes.extend(notes_on_rules(plan, fields))
    columns = columns_read(plan, fields)
    left_out = LeftOut(plan, filter, rows.readings, rows.formats)
    for account, tallies in rows.accounts(columns, computer, plan.on_error != "reject_rows", left_out.count):
        is_traced = trace == "all" or (trace == "invalid" and account.has_invalid_rows)
        traced = account.trace(columns, only_invalid=trace == "invalid") if is_traced else None
        valid = account.valid_rows()
        if plan.publishes_each or with_members:
            valid = valid.with_columns(account.valid_members())
        yield Package(valid, tallies, traced, left_out.found, rows.formats, rows.notices)


def converted(
    reader: Reader,
    fields: Sequence[Field],
    *,
    amounts: Sequence[str],
    filter: Slice = EVERYTHING,
    dimension: str | None = None,
) -> Iterator[Package]:
    """Only reads values as their types. A bad one becomes its member's problem; a fault of the whole source raises."""
    rows = _Rows(reader, fields, amounts, filter, dimension)
    for account, tallies in rows.accounts(
        [each.source for each in fields], lambda package: as_read(package, fields, rows.formats, amounts), fails=True
    ):
        yield Package(account.valid_rows(), tallies, notices=rows.notices)


def possible_totals(plan: LoadPlan, reader: Reader, fields: Sequence[Field]) -> PossibleTotals | None:
    rows = _Rows(reader, fields, plan.target.amounts, EVERYTHING, None)
    return rows.possible_totals(columns_read(plan, fields), [each.column for each in plan.bindings])


def notes_on_rules(plan: LoadPlan, fields: Sequence[Field]) -> list[str]:
    unused = ", ".join(quoted(name) for name in plan.mappings if not column_named(name, (it.name for it in fields)))
    return [f"The rules for {unused} are not used: no such column is loaded."] if unused else []


class _Rows:
    """Those that count: within the filter, and no totals."""

    def __init__(
        self, reader: Reader, fields: Sequence[Field], amounts: Sequence[str], filter: Slice, dimension: str | None
    ) -> None:
        self.labeller: Labelling | None = None  # finds the members, if the reader has no column of them
        self.most_rows: int | None = None
        self.bound: Sequence[str] = ()  # the columns that hold a dimension's members
        self.notices: Sequence[str] = ()
        self._wide = None
        if isinstance(reader, UnpivotedFile):  # totals stand under the columns as the file has them
            self._wide = _Rows(reader.wide, *reader.as_wide(fields, amounts), EVERYTHING, None)
        if isinstance(reader, FileReader) and any(map(is_reworded, fields)):
            reader = RewordedFile(reader, fields)
        self._reader, self._fields, self._amounts = reader, fields, amounts
        self._filter, self._dimension = filter, dimension
        self.readings = read = [reading for each in fields for reading in readings(each)]
        self.formats = Formats(reader, _number_columns(read), [each.source for each in read if each.name in amounts])

    def total_rows(self, bound: Sequence[str]) -> TotalRows | None:
        if isinstance(self._reader, FileReader) and self._reader.source.total_rows:
            looks = TotalLooks(self._reader.columns, self.readings, self._amounts, bound)
            return TotalRows(self._reader, looks, self.formats)
        return None

    def possible_totals(self, columns: Sequence[str], bound: Sequence[str]) -> PossibleTotals | None:
        summed = self._wide or self
        if not ((totals := summed.total_rows(bound)) and totals.needs):
            return None
        packages = self._reader.packages(list(dict.fromkeys([*columns, *totals.needs])))
        reworded = (with_reworded(package, self._fields) for package in packages)
        lines = [line for it in reworded for line in it[LINE].filter(totals.looks.may_be_totals(it))]
        return PossibleTotals(lines, list(totals.closing_totals()), summed.formats) if lines else None

    def accounts(
        self,
        columns: Sequence[str],
        compute: Callable[[pl.DataFrame], Computed],
        fails: bool,
        before_filter: Callable[[pl.DataFrame], None] = lambda _: None,
    ) -> Iterator[tuple[Account, dict[Member, Tally]]]:
        reader, dimension = self._reader, self._dimension
        passes = compiled(self._filter, self.readings, self.formats)
        needed = [*columns, *columns_of(self._filter), *reader.key]
        needed += self.labeller.columns if self.labeller else [dimension] if dimension else []
        if totals := (self._wide or self).total_rows(self.bound):
            needed += totals.needs
            self.notices = totals.notices
        has_problems = False
        read = reader.packages(list(dict.fromkeys(needed)))
        for package in (part for whole in read for part in whole.iter_slices(self.most_rows or whole.height or 1)):
            package = with_reworded(package, self._fields)
            if totals:
                package = totals.without(package)
            if self._filter != EVERYTHING:
                before_filter(package)
                # A row that hangs on an unreadable value stays, for that value to be named below.
                package = package.filter(passes(package).fill_null(True))
            if self.labeller:
                package = self.labeller.labelled(package, self.readings, self.formats)
            account = Account(package, self._fields, compute(package), dimension)
            tallies = account.tallies(self._amounts, reader if fails else None)
            has_problems = has_problems or any(tally.rejected for tally in tallies.values())
            yield account, tallies
        if totals and totals.unchecked and not has_problems:
            raise LoadError(totals.unchecked)


def _number_columns(fields: Sequence[Field]) -> dict[str, list[ColumnType]]:
    types: dict[str, list[ColumnType]] = {}
    for field in fields:
        if field.read_as.kind in NUMBER_KINDS:
            types.setdefault(field.source, []).extend((field.read_as, field.type))
    return types

"""Gives each row its target values: read, computed, mapped, flipped, converted, validated, and then fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from engine.errors import LoadError
from engine.expressions import VARIABLE, DateTo, variables_in
from engine.layout import LINE, MOMENT, Field
from engine.mappings import column_named
from engine.plan import LoadPlan
from engine.pov import PointOfView
from engine.rows import arithmetic
from engine.rows.currency import in_target_currency
from engine.rows.expressions import evaluated
from engine.rows.fitting import as_type, fitted, read_field, ready_as_they_are
from engine.rows.formats import Formats, cell_values
from engine.rows.mapper import Mapped, Mapper
from engine.rows.periods import days_in, row_periods
from engine.rows.reworded import readings
from engine.rows.validation import among_members, validated
from engine.rows.values import Values
from engine.transform import needs_periods
from engine.types import DECIMAL, TEXT

FileNames = Callable[[pl.Series], pl.Series]  # of rows from several files, by their LINE
_ANY_FILE = "\0"


@dataclass(frozen=True)
class Cells:
    """One target column of a package."""

    values: Values
    culprits: pl.Series  # where there is a fault, the value that it is about

    def then(self, values: Values) -> "Cells":
        before = self.values
        culprits = before.texts
        if before.faults is not None:
            culprits = self.culprits.zip_with(before.faults.is_not_null(), culprits)
        return Cells(values.after(before), culprits)


@dataclass(frozen=True)
class Computed:
    columns: dict[str, Cells]
    periods: pl.Series | None = None  # None if nothing asked for them
    mapped: dict[str, Mapped] = field(default_factory=dict)
    source_cells: dict[str, Cells] = field(default_factory=dict)  # by source column: periods, members and currencies


def as_read(package: pl.DataFrame, fields: Sequence[Field], formats: Formats, amounts: Sequence[str]) -> Computed:
    return Computed({each.name: _required(_plain(package, each, formats, amounts), each) for each in fields})


class Computer:
    def __init__(
        self, plan: LoadPlan, fields: Sequence[Field], formats: Formats, file: str | FileNames, is_traced: bool
    ) -> None:
        self._plan, self._fields, self._formats = plan, fields, formats
        self._pov = pov = plan.pov or PointOfView()
        folder = plan.pool.folder if plan.pool else ""
        name = file.removeprefix(folder) if isinstance(file, str) else _ANY_FILE
        self._file_names = None if isinstance(file, str) else lambda lines: file(lines).str.strip_prefix(folder)
        self._variables = {"$": "$", "CATEGORY": pov.scenario, "LOCATION": pov.location, "FILE": name}
        names = [each.name for each in fields]
        day = None if plan.dates_rules_by_period else plan.key_date
        self._mappers = {
            each.name: Mapper(each.name, plan.mappings[column_named(each.name, plan.mappings) or ""], names, day)
            for each in fields
            if each.is_mapped
        }
        self._is_dated = any(mapper.is_dated for mapper in self._mappers.values())
        self._needs_periods = needs_periods(plan, fields)
        self._finds_periods = self._needs_periods or is_traced or self._is_dated or bool(plan.currency)

    def __call__(self, package: pl.DataFrame) -> Computed:
        plan = self._plan
        periods = pl.repeat(None, package.height, dtype=pl.String, eager=True)
        source_cells = {}
        if self._finds_periods:
            found = row_periods(package, plan.pov, self._formats)
            periods = found.sound
            if self._needs_periods:
                source_cells = {name: Cells(found, package[name]) for name in self._pov.source_columns[:1]}
        ready = ready_as_they_are(package, self._fields, self._formats)
        columns = {
            each.name: Cells(Values(texts := package.get_column(each.source)), texts)
            if each.name in ready
            else self._started(package, each, periods)
            for each in self._fields
        }
        mapped = self._mapped(package, columns, periods)
        columns |= {name: columns[name].then(each.values) for name, each in mapped.items()}
        columns |= self._flipped(columns, mapped)
        source_cells |= {name: Cells(each, package[name]) for name, each in among_members(plan, package).items()}
        if plan.needs_rows:
            unloaded = {name: Values(package[name]) for name in plan.checked_columns if name not in columns}
            before = {name: cells.values for name, cells in columns.items()} | unloaded
            after = validated(plan, in_target_currency(plan, before, periods), self._fields)
            changed = {name: each for name, each in after.items() if each is not before[name]}
            source_cells |= {
                name: source_cells.get(name, Cells(each, each.texts)).then(changed.pop(name))
                for name, each in unloaded.items()
                if name in changed
            }
            columns |= {name: columns[name].then(each) for name, each in changed.items()}
        columns = {each.name: _required(_finished(columns[each.name], each), each) for each in self._fields}
        return Computed(columns, periods, mapped, source_cells)

    def _started(self, package: pl.DataFrame, column: Field, periods: pl.Series) -> Cells:
        if not column.is_computed:
            return _plain(package, column, self._formats, self._plan.target.amounts)
        done = 0
        if column.value is not None:
            cells = self._constant(column, column.value, periods)
            if self._file_names and "FILE" in variables_in(column.value):
                names = self._file_names(package[LINE])
                texts = names if column.value == "$FILE" else cells.values.texts.str.split(_ANY_FILE).list.join(names)
                cells = Cells(Values(texts, cells.values.faults), cells.culprits)
        elif column.credit:
            cells = self._balance(package, column.source, column.credit)
        elif column.first_read_as == TEXT:
            cells = Cells(cell_values(package, column.source), package[column.source])
        else:
            done, name = len(column.rewording), readings(column)[0].source
            cells = Cells(self._read(package, name, column), package[name])
        for expression in column.expressions[done:]:
            cells = cells.then(evaluated(expression, cells.values, package, self._plan.calendar))
        return cells

    def _read(self, package: pl.DataFrame, name: str, column: Field) -> Values:
        if column.first_read_as != MOMENT or not any(isinstance(each, DateTo) for each in column.expressions):
            return self._formats.read(package, name, column.first_read_as)
        return days_in(package, name, self._formats)

    def _constant(self, column: Field, text: str, periods: pl.Series) -> Cells:
        def spelled(**of_period: str) -> str:
            known = {**self._variables, **of_period}
            if lacking := [name for name in VARIABLE.findall(text) if not known.get(name)]:
                raise LoadError(f'The column "{column.name}" holds ${lacking[0]}, which this load does not have.')
            return VARIABLE.sub(lambda found: known[found[1]] or "", text)

        blanks = periods.clear(len(periods))
        if not column.holds_period:
            return Cells(Values(blanks.fill_null(spelled())), blanks)
        texts = {each.name: spelled(PERIOD=each.target, YEAR=each.year) for each in self._pov.periods}
        values = Values(periods.replace_strict(texts, default=None, return_dtype=pl.String))
        return Cells(
            values.refusing(
                [(periods.is_null(), "the row has no period; choose one for the run, or a period column in the source")]
            ),
            blanks,
        )

    def _balance(self, package: pl.DataFrame, debit: str, credit: str) -> Cells:
        debits, credits = (self._formats.read(package, name, DECIMAL) for name in (debit, credit))
        plus, minus = debits.sound.fill_null("0"), credits.sound.fill_null("0")
        has_no_debit, has_no_credit = arithmetic.is_zero(plus), arithmetic.is_zero(minus)
        texts = plus.zip_with(has_no_credit, arithmetic.negated(minus))
        if (has_both := ~has_no_debit & ~has_no_credit).any():
            texts = arithmetic.difference(plus, minus).zip_with(has_both, texts)
        culprits = package[credit]
        if debits.faults is not None:
            culprits = package[debit].zip_with(debits.faults.is_not_null(), culprits)
        return Cells(Values(texts, credits.faults).after(debits), culprits)

    def _mapped(self, package: pl.DataFrame, columns: dict[str, Cells], periods: pl.Series) -> dict[str, Mapped]:
        if not self._mappers:
            return {}
        inputs = {
            each.name: columns[each.name].values if each.is_computed else Values(package[each.source])
            for each in self._fields
        }
        days = None
        if self._is_dated and not self._plan.dates_rules_by_period:
            days = pl.repeat(self._plan.key_date, package.height, dtype=pl.Date, eager=True)
        elif self._is_dated:
            ends = {each.name: each.end for each in self._pov.periods if each.end}
            days = periods.replace_strict(ends, default=None, return_dtype=pl.Date)
        return {name: mapper(inputs, days) for name, mapper in self._mappers.items()}

    def _flipped(self, columns: dict[str, Cells], mapped: dict[str, Mapped]) -> dict[str, Cells]:
        flips = {name: each.is_flipped for name, each in mapped.items() if each.is_flipped.any()}
        if not flips:
            return {}
        amounts = self._plan.target.amounts
        if not amounts and any(each.type.kind in ("decimal", "float") for each in self._fields):
            raise LoadError(
                f'A rule for "{next(iter(flips))}" flips the sign, but the target does not say which columns are '
                "amounts. Please name them (amounts)."
            )
        is_odd = pl.select(pl.sum_horizontal(flips.values()) % 2 == 1).to_series()
        flipped = {}
        for name in amounts:
            numbers = columns[name].values.sound
            flipped[name] = columns[name].then(Values(arithmetic.negated(numbers).zip_with(is_odd, numbers)))
        return flipped


def _plain(package: pl.DataFrame, column: Field, formats: Formats, amounts: Sequence[str]) -> Cells:
    return Cells(read_field(package, column, formats, column.name in amounts), package[column.source])


def _finished(cells: Cells, column: Field) -> Cells:
    return cells.then(fitted(as_type(cells.values, column.read_as), column)) if column.is_computed else cells


def _required(cells: Cells, column: Field) -> Cells:
    if not (column.required and cells.values.texts.has_nulls()):
        return cells
    return cells.then(cells.values.refusing([(cells.values.texts.is_null(), "a value is required")]))

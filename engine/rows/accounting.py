"""Sorts a package's rows into valid, invalid and ignored ones, counts them, and says what became of each."""

import operator
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property, reduce

import polars as pl

from engine.layout import LINE, MEMBER, PERIOD, PROBLEM, STATUS, UNMAPPED, Field
from engine.rows.computing import Computed
from engine.rows.reader import LACKS, NATURE, Reader, quoted
from engine.rows.sums import sums_by
from engine.split_methods.method import Member
from engine.tally import MAX_UNMAPPED, Tally


class Account:
    """An ignored row is ignored, whatever else is wrong with it."""

    def __init__(
        self, package: pl.DataFrame, fields: Sequence[Field], computed: Computed, dimension: str | None
    ) -> None:
        self._package, self._computed, self._dimension = package, computed, dimension
        nulls = pl.repeat(None, package.height, dtype=pl.String, eager=True)
        self._members = (package[dimension] if dimension else nulls).alias(MEMBER)
        self._nulls = nulls
        labelled = [*computed.source_cells.items(), *((each.label, computed.columns[each.name]) for each in fields)]
        self._faults = [
            (label, cells.culprits, cells.values.faults) for label, cells in labelled if cells.values.faults is not None
        ]
        self._is_ignored = self._any([each.is_ignored for each in computed.mapped.values()])
        self._is_invalid = self._any([found.is_not_null() for *_, found in self._faults]) & ~self._is_ignored

    @cached_property
    def _valid(self) -> pl.DataFrame:
        texts = {name: cells.values.texts for name, cells in self._computed.columns.items()}
        rows = pl.DataFrame({**texts, LINE: self._package[LINE], MEMBER: self._members})
        is_left_out = self._is_invalid | self._is_ignored
        return rows.filter(~is_left_out) if is_left_out.any() else rows

    @property
    def has_invalid_rows(self) -> bool:
        return self._is_invalid.any()

    def valid_rows(self) -> pl.DataFrame:
        return self._valid.drop(MEMBER)

    def valid_members(self) -> pl.Series:
        return self._valid[MEMBER]

    def tallies(self, amounts: Sequence[str], failing: Reader | None) -> dict[Member, Tally]:
        """With `failing`, which knows the rows' places, an invalid row becomes its member's problem."""
        nothing = Tally(totals=dict.fromkeys(amounts, Decimal(0)))
        tallies: dict[Member, Tally] = {} if self._dimension else {None: nothing}
        for member, count, sums in sums_by(self._valid[MEMBER], [self._valid[name] for name in amounts]):
            tallies[member] = Tally(count, totals=dict(zip(amounts, sums, strict=True)))
        for member, _, count in self._by_member(self._is_ignored):
            tallies[member] = tallies.get(member, nothing) + Tally(count, ignored=count)
        unmapped = self._unmapped() if failing and self._faults else {}
        for member, row, count in self._by_member(self._is_invalid):
            problem = f"{failing.place(self._package.row(row, named=True))}, {self._problem(row)}" if failing else ""
            rejected = Tally(count, rejected=count, problem=problem).naming(unmapped.get(member, ()))
            tallies[member] = tallies.get(member, nothing) + rejected
        return tallies

    def trace(self, columns_read: Sequence[str], only_invalid: bool) -> pl.DataFrame:
        computed = self._computed
        status = pl.when(self._is_ignored).then(pl.lit("ignored")).when(self._is_invalid).then(pl.lit("invalid"))
        unmapped = [
            self._nulls.set(each.is_unmapped & self._is_invalid, name) for name, each in computed.mapped.items()
        ]
        rows = pl.DataFrame(
            {
                MEMBER: self._members,
                PERIOD: self._nulls if computed.periods is None else computed.periods,
                STATUS: pl.select(status.otherwise(pl.lit("valid"))).to_series(),
                PROBLEM: self._problems(),
                UNMAPPED: pl.select(pl.coalesce(*unmapped, self._nulls)).to_series(),
                LINE: self._package[LINE],
                **{f"source:{name}": self._package[name] for name in columns_read},
                **{name: cells for name, cells in self._package.to_dict().items() if name.startswith((NATURE, LACKS))},
                **{f"target:{name}": cells.values.sound for name, cells in computed.columns.items()},
                **{f"input:{name}": each.inputs for name, each in computed.mapped.items()},
                **{f"rule:{name}": each.labels for name, each in computed.mapped.items()},
            }
        )
        return rows.filter(self._is_invalid) if only_invalid else rows

    def _by_member(self, which: pl.Series) -> list[tuple[Member, int, int]]:
        """Each member's first such row, and how many it has."""
        if not which.any():
            return []
        rows = self._members.to_frame().with_row_index().filter(which)
        return rows.group_by(MEMBER, maintain_order=True).agg(pl.first("index"), pl.len()).rows()

    def _unmapped(self) -> dict[Member, list[str]]:
        found: dict[Member, list[str]] = {}
        for name, mapped in self._computed.mapped.items():
            rows = pl.DataFrame({MEMBER: self._members, "value": mapped.inputs})
            distinct = rows.filter(mapped.is_unmapped & self._is_invalid).unique(maintain_order=True)
            for member, value in distinct.group_by(MEMBER, maintain_order=True).head(MAX_UNMAPPED + 1).rows():
                found.setdefault(member, []).append(f"{name} {'(blank)' if value is None else quoted(value)}")
        return found

    def _problem(self, row: int) -> str:
        return next(_sentence(label, values[row], faults[row]) for label, values, faults in self._faults if faults[row])

    def _problems(self) -> pl.Series:
        problems = self._nulls
        for label, values, faults in self._faults:
            is_first = faults.is_not_null() & self._is_invalid & problems.is_null()
            if is_first.any():
                cases = pl.DataFrame({"value": values, "fault": faults})
                distinct = cases.filter(is_first).unique()
                worded = distinct.with_columns(text=pl.Series([_sentence(label, *it) for it in distinct.rows()]))
                found = cases.join(worded, cases.columns, "left", nulls_equal=True, maintain_order="left")
                problems = found["text"].zip_with(is_first, problems)
        return problems

    def _any(self, tests: Sequence[pl.Series]) -> pl.Series:
        return reduce(operator.or_, tests, self._nulls.is_not_null())


def _sentence(column: str, value: str | None, fault: str) -> str:
    return f"column {quoted(column)}: {'' if value is None else f'{quoted(value)} '}{fault}."

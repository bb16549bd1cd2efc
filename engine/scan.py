"""One pass over a source that is read as a stream. Runs and previews share it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl
from msgspec import structs

from engine.bindings import beside_members
from engine.layout import RESERVED_PREFIX, Field, lay_out
from engine.parts import prove
from engine.plan import LoadPlan, Split
from engine.postgres.catalog import Table
from engine.rows.convert import Package, Trace, loaded
from engine.rows.labelling import Labeller
from engine.rows.reader import Reader
from engine.slices import And
from engine.sources import ANY_PIECES, StreamedSource
from engine.split_methods import METHODS
from engine.split_methods.method import Member
from engine.split_methods.periods import missing_periods_explained
from engine.splitting import (
    Child,
    LeftOut,
    check_member_count,
    children_of,
    left_out,
    with_dimension_type,
    with_prepared_split,
)
from engine.stream_probing import StreamProbe
from engine.streams import checked, streaming
from engine.tally import Tally
from engine.types import TEXT

_PROBED = f"{RESERVED_PREFIX}probed"


@dataclass
class FileScan:
    plan: LoadPlan
    reader: Reader
    fields: tuple[Field, ...]
    tallies: defaultdict[Member, Tally] = field(default_factory=lambda: defaultdict(Tally))
    rows_read: int = 0
    trace: Trace = "none"
    unknown_members: list[str] = field(default_factory=list)
    _about_rows: Sequence[str] = ()

    def __post_init__(self) -> None:
        self._labeller = Labeller(self.plan.split) if self.plan.split else None

    @property
    def left_out(self) -> LeftOut:
        return left_out(self.plan, self._labeller.passed_over if self._labeller else {})

    @property
    def notices(self) -> list[str]:
        """What the run must tell, though it is no fault."""
        return [*self._about_rows, *self.unknown_members, *self.left_out.notices]

    def packages(self) -> Iterator[Package]:
        plan = self.plan
        for package in loaded(
            plan, self.reader, self.fields, filter=plan.filter, trace=self.trace, labeller=self._labeller
        ):
            for member, tally in package.tallies.items():
                self.tallies[member] += tally
                self.rows_read += tally.read
            if plan.split:
                check_member_count(plan.split, len(self.tallies))
            self.unknown_members = [
                each.left_out(it) for each in plan.bindings if (it := package.left_out.get(each.column))
            ]
            self._about_rows = package.notices
            yield package

    def children(self) -> list[Child]:
        return children_of(self.plan, self.tallies)


def column_values(
    plan: LoadPlan, source: StreamedSource, inbox: Path, target: Table | None, seconds: int | None, column: str
) -> Iterator[pl.Series]:
    """As the load reads them: within its filter, and typed if it loads the column as it is."""
    whole = structs.replace(plan, split=plan.split and Split(column))
    with scanning(whole, source, inbox, target, seconds) as scan:
        typed = [each.read_as for each in scan.fields if each.source == column and not each.is_computed]
        read_as = typed[0] if typed else TEXT
        probed = Field(_PROBED, column, None, read_as, read_as, required=False)
        for package in loaded(scan.plan, scan.reader, [*scan.fields, probed], filter=scan.plan.filter):
            yield package.rows[_PROBED]


@contextmanager
def scanning(
    plan: LoadPlan, source: StreamedSource, inbox: Path, target: Table | None, seconds: int | None = None
) -> Iterator[FileScan]:
    # Another database is read in pieces of its own choosing, unless the children are sets of a column's values.
    split = plan.split
    dimension = None
    if split:
        dimension = ANY_PIECES if split.by_calendar or METHODS[split.method].prepare else split.dimension
    plan = with_prepared_split(plan, StreamProbe(partial(column_values, plan, source, inbox, target, seconds)))
    # Member filters are left to the transform, which tells of the values that their dimensions lack.
    filter = beside_members(plan.filter, plan.bindings, plan.hierarchies)
    with (
        missing_periods_explained(split),
        streaming(source, inbox, plan.source_columns, filter, dimension, seconds=seconds) as stream,
    ):
        fields = checked(lay_out(plan, stream.types, target.target_columns() if target else None))
        prove(plan, fields, target)
        if stream.unfiltered != filter:
            members = (each.rows(plan.hierarchies[each.dimension]) for each in plan.bindings if each.filters)
            plan = structs.replace(plan, filter=And(tuple(members)))
        yield FileScan(with_dimension_type(plan, stream.types), stream.reader, fields)

"""One pass over a source that is read as a stream. Runs and previews share it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from engine.bindings import beside_members
from engine.layout import Field, lay_out
from engine.plan import LoadPlan
from engine.postgres.catalog import Table
from engine.rows.convert import Package, Trace, loaded
from engine.rows.reader import Reader
from engine.slices import And
from engine.sources import StreamedSource
from engine.splitting import Child, Member, check_member_count, children_of
from engine.streams import checked, streaming
from engine.tally import Tally


@dataclass
class FileScan:
    plan: LoadPlan
    reader: Reader
    fields: tuple[Field, ...]
    tallies: defaultdict[Member, Tally] = field(default_factory=lambda: defaultdict(Tally))
    rows_read: int = 0
    trace: Trace = "none"
    notices: list[str] = field(default_factory=list)  # what the run must tell, though it is no fault

    def packages(self) -> Iterator[Package]:
        plan = self.plan
        dimension = plan.split.dimension if plan.split else None
        for package in loaded(
            plan, self.reader, self.fields, filter=plan.filter, dimension=dimension, trace=self.trace
        ):
            for member, tally in package.tallies.items():
                self.tallies[member] += tally
                self.rows_read += tally.read
            if plan.split:
                check_member_count(plan.split, len(self.tallies))
            self.notices = [each.left_out(it) for each in plan.bindings if (it := package.left_out.get(each.column))]
            yield package

    def children(self) -> list[Child]:
        return children_of(self.plan, self.tallies)


@contextmanager
def scanning(plan: LoadPlan, source: StreamedSource, inbox: Path, target: Table | None) -> Iterator[FileScan]:
    # Member filters are left to the transform, which tells of the values that their dimensions lack.
    filter = beside_members(plan.filter, plan.bindings, plan.hierarchies)
    with streaming(source, inbox, plan.source_columns, filter, plan.split.dimension if plan.split else None) as stream:
        fields = checked(lay_out(plan, stream.types, target.target_columns() if target else None))
        if stream.unfiltered != filter:
            members = (each.rows(plan.hierarchies[each.dimension]) for each in plan.bindings if each.filters)
            plan = structs.replace(plan, filter=And(tuple(members)))
        yield FileScan(plan, stream.reader, fields)

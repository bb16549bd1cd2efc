"""One pass over a source that is read as a stream. Runs and previews share it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from engine.files.opening import open_file
from engine.layout import Field, lay_out
from engine.plan import LoadPlan
from engine.postgres.catalog import Table
from engine.rows.convert import Package, Trace, loaded
from engine.rows.reader import Reader
from engine.sources import FileSource
from engine.splitting import Child, Member, check_member_count, children_of
from engine.tally import Tally


@dataclass
class FileScan:
    plan: LoadPlan
    reader: Reader
    fields: tuple[Field, ...]
    tallies: defaultdict[Member, Tally] = field(default_factory=lambda: defaultdict(Tally))
    rows_read: int = 0
    trace: Trace = "none"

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
            yield package

    def children(self) -> list[Child]:
        return children_of(self.plan, self.tallies)


@contextmanager
def scanning(plan: LoadPlan, source: FileSource, inbox: Path, target: Table | None) -> Iterator[FileScan]:
    with open_file(source, inbox, plan.source_columns) as reader:
        columns = target.target_columns() if target else None
        yield FileScan(plan, reader, lay_out(plan, dict.fromkeys(reader.columns), columns))

"""What every kind of source gives to the DTPs that read it together."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol
from uuid import UUID

from psycopg import sql

from engine.layout import Field, TargetColumn, lay_out
from engine.partitioned.plan import Structure
from engine.plan import LoadPlan
from engine.postgres.source import Snapshot
from engine.requests.plan import DtpPlan
from engine.requests.selections import all_of, any_of
from engine.rows.reader import Reader
from engine.slices import EVERYTHING, Slice, columns_of, conditions
from engine.types import ColumnType


@dataclass(frozen=True)
class Scan:
    """One pass over a source, for DTPs of different partitions."""

    plan: LoadPlan
    structure: Structure
    dtps: Sequence[DtpPlan]
    partition_count: int
    since: int | None = None  # where a delta goes on
    starts_over: bool = False  # a delta that cannot go on, though its rows have been loaded before

    @cached_property
    def filters(self) -> list[Slice]:
        """The DTPs' own, each once."""
        return list(dict.fromkeys(map(self.own_filter, self.dtps)))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.plan.source_columns, *columns_of(all_of(self.filters))]))

    def own_filter(self, dtp: DtpPlan) -> Slice:
        common = list(conditions(self.plan.filter))
        return all_of(part for part in conditions(dtp.own_filter) if part not in common)

    def fields(self, types: Mapping[str, ColumnType | None]) -> tuple[Field, ...]:
        return lay_out(self.plan, types, {name: TargetColumn(it) for name, it in self.structure.columns.items()})

    def pushed_down(self, types: Mapping[str, ColumnType]) -> Slice:
        """The rows that any of the DTPs takes, or more. `types` are those of a database's columns."""
        if len(self.dtps) == self.partition_count and len(self.filters) == 1:
            return self.filters[0]
        return any_of(self.filter_of(dtp, types) for dtp in self.dtps)

    def filter_of(self, dtp: DtpPlan, types: Mapping[str, ColumnType]) -> Slice:
        """A generated filter is used only where the source compares as the object does, or a row could be missed."""
        loaded_as = {column.name: column.source for column in self.plan.columns}
        is_alike = all(
            (source := types.get(loaded_as[name])) and _keeps_values(self.structure.columns[name], source)
            for name in columns_of(dtp.criteria)
        )
        generated = dtp.generated_filter if dtp.is_automatic and is_alike else EVERYTHING
        return all_of([*conditions(self.own_filter(dtp)), *conditions(generated)])


@dataclass(frozen=True)
class Part:
    """A table, or one of many files."""

    reader: Reader
    filter: Slice = EVERYTHING  # what the source has not applied itself
    is_marked: bool = False  # its reader gives each row's marks; otherwise they are found as it is converted
    file: int | None = None
    turn: int = 0  # in a DataStore, a later turn's rows overwrite an earlier one's


@dataclass(frozen=True)
class Relation:
    """Rows in PostgreSQL, which need not pass through Splitdeck if nothing is converted."""

    source: Snapshot
    filter: Slice
    sign: sql.Composable | None = None  # -1 for a row whose amounts are to be taken away


@dataclass
class Extract:
    fields: Sequence[Field]
    parts: Generator[Part, None, None]  # reads nothing until it is asked
    relation: Relation | None = None
    is_ordered: bool = False  # so the later of two rows with one key decides
    replaces: Literal["selection", "files"] | None = "selection"
    adds: bool = False
    passes_on_deletions: bool = False  # so a DataStore deletes the rows that it lacks
    read_to: int | None = None
    can_be_continued: bool = False
    unread_slices: Sequence[UUID] = ()
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the log


class Extractor(Protocol):
    """A source, as it stays for all of a transfer's scans."""

    def types(self, scan: Scan) -> Mapping[str, ColumnType]:
        """As which the source's columns are compared."""

    def can_continue(self, since: int, unread_slices: frozenset[UUID]) -> bool: ...

    def within_limit(self, scan: Scan) -> list[Scan]:
        """Cut so that no query reads more rows than the source allows."""

    def extract(self, scan: Scan) -> Extract: ...


def _keeps_values(stored: ColumnType, source: ColumnType) -> bool:
    is_padded = source.sql.startswith("character(")
    return (stored.holds(source) and not is_padded) or (stored.sql == "text" and source.kind == "integer")

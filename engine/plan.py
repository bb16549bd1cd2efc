"""The frozen plan of one load: all that a worker needs, and nothing that an editor can change afterwards."""

from datetime import date
from typing import Literal

from msgspec import Struct

from engine.bindings import Binding
from engine.checks import Check
from engine.currency import Conversion, Rates
from engine.cuts import Cuts
from engine.expressions import Expression, columns_in
from engine.hierarchy import Extract, Hierarchy
from engine.mappings import Rule
from engine.origins import Neighbour
from engine.pov import Lock, Period, PointOfView
from engine.regions import Mark, Region, default_region
from engine.slices import EVERYTHING, Slice, columns_of
from engine.sources import Database, Source
from engine.standard import Standard
from engine.types import ColumnType

ExportMode = Literal["merge", "replace", "append", "accumulate", "subtract", "no_export"]
OnError = Literal["fail", "reject_rows", "reject_files"]
OnChangedFile = Literal["replace", "add"]


class Column(Struct, frozen=True):
    name: str  # in the target
    source: str  # the debit, if there is a credit; empty for a constant
    type: ColumnType | None = None
    value: str | None = None  # a constant, which may hold variables such as $PERIOD
    credit: str | None = None
    expressions: tuple[Expression, ...] = ()

    @property
    def sources(self) -> list[str]:
        return columns_in(self.source, self.credit, self.expressions)


class Target(Struct, frozen=True):
    database: Database
    table: str
    key: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    clear_region: Region = ()  # none means the marked columns
    allow_empty: bool = False
    marks: dict[Mark, str] = {}
    allow_clearing_others: bool = False

    @property
    def region(self) -> Region:
        return self.clear_region or default_region(self.marks)


class Split(Struct, frozen=True):
    dimension: str
    method: str = "single"
    groups: int | None = None
    serial: bool = False
    values: dict[str, str] = {}  # patterns or member functions, by label
    leave_out_rest: bool = False
    bounds: tuple[str, ...] = ()
    cut_by: str | None = None  # the second column, for a member that is too large
    qualified_names: bool = False
    publish_each: bool = False  # child as it finishes
    # From the integration:
    by_calendar: bool = False  # the dimension is Period or Year, not a column
    hierarchy: str | None = None
    extract: Extract = "level0"
    # From the load's turn:
    taken: dict[str, tuple[str, ...]] = {}  # each function's members
    cuts: Cuts | None = None
    most_rows: int | None = None  # of a child
    holds_numbers: bool = False  # by the source's own type, so that 200 and 200.00 are one member

    @property
    def columns(self) -> list[str]:
        return [] if self.by_calendar else [self.dimension, *([self.cut_by] if self.cut_by else [])]


class Part(Struct, frozen=True):
    """Says that a plan's rows are only those of some children, so that it must leave the others' alone."""

    name: str
    split: Split
    members: tuple[str | None, ...] = ()  # of the split dimension, that are its own even if it has no row of them


class Pool(Struct, frozen=True):
    """Says that many files are one load: those of the source's pattern, which a ledger keeps track of, or a list."""

    listed: tuple[str, ...] = ()  # paths under the inbox
    stops_at_rejected: bool = False  # the listed files after a rejected one are left
    on_changed_file: OnChangedFile | None = None
    # Where the list stands for one load a file:
    later_mode: ExportMode | None = None  # of those after the first
    folder: str = ""  # with its slash. $FILE and kept rows leave it out, since the files will be moved


class LoadPlan(Struct, frozen=True):
    name: str  # of the integration; children are named after it
    source: Source
    target: Target
    mode: ExportMode
    columns: tuple[Column, ...] = ()  # none means all of the source's
    filter: Slice = EVERYTHING
    split: Split | None = None
    parallel_limit: int | None = None  # bundles at a time
    identity: str = ""  # of the integration; unlike its name, it survives a renaming
    pov: PointOfView | None = None
    standard: Standard | None = None  # None in Quick mode
    locks: tuple[Lock, ...] = ()  # all locked points of view, from just before publishing
    neighbours: tuple[Neighbour, ...] = ()  # likewise
    checks: tuple[Check, ...] = ()
    mappings: dict[str, tuple[Rule, ...]] = {}  # by target column
    on_error: OnError = "fail"
    calendar: tuple[Period, ...] = ()  # all periods, if an expression turns dates into them or there are locks
    bindings: tuple[Binding, ...] = ()
    validations: dict[str, str] = {}  # the dimension of each target column that must hold members
    allow_parents: bool = False  # in those columns
    hierarchies: dict[str, Hierarchy] = {}  # by dimension, from the load's turn on
    currency: Conversion | None = None
    rates: Rates | None = None  # from the load's turn on
    key_date: date | None = None  # on which members and mapping rules must be valid
    dates_rules_by_period: bool = True  # by the last day of each row's period, rather than by the key date
    clears_first: Region = ()  # that of a Clear job, which commits together with the load
    part: Part | None = None
    pool: Pool | None = None
    related: tuple["LoadPlan", ...] = ()  # further tables that the same files fill, and that are published with it
    variables: dict[str, str] = {}  # of a split load, for running one of its children alone later

    @property
    def publishes_each(self) -> bool:
        return bool(self.split and self.split.publish_each)

    @property
    def needs_rows(self) -> bool:
        """Whether its dimensions or its currency conversion must see each row."""
        names_bad_rows = self.on_error != "fail" or self.standard
        return bool(self.validations or self.currency or (names_bad_rows and self.checked_columns))

    @property
    def checked_columns(self) -> list[str]:
        """Source columns that need not be loaded, but whose values can make a row invalid."""
        named = [each.column for each in self.bindings if not each.filters]
        if self.currency and self.columns and all(each.name != self.currency.column for each in self.columns):
            named.append(self.currency.column)
        return named

    @property
    def source_columns(self) -> list[str]:
        """Those that it names, whether to load, to filter or to split."""
        named = [name for column in self.columns for name in column.sources] + columns_of(self.filter)
        named += self.checked_columns
        named += self.pov.source_columns if self.pov else []
        return list(dict.fromkeys(named + (self.split.columns if self.split else [])))

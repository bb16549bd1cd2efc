"""The frozen plan of one load: all that a worker needs, and nothing that an editor can change afterwards."""

from typing import Literal

from msgspec import Struct

from engine.bindings import Binding
from engine.currency import Conversion, Rates
from engine.hierarchy import Hierarchy
from engine.pov import PointOfView
from engine.slices import EVERYTHING, Slice, columns_of
from engine.sources import Database, Source
from engine.standard import Standard
from engine.types import ColumnType

ExportMode = Literal["merge", "replace", "append", "accumulate", "subtract"]


class Column(Struct, frozen=True):
    name: str  # in the target
    source: str
    type: ColumnType | None = None


class Target(Struct, frozen=True):
    database: Database
    table: str
    key: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    # The whole table, or the combinations of these columns that the load holds.
    clear_region: Literal["all"] | tuple[str, ...] = ()
    allow_empty: bool = False


class Split(Struct, frozen=True):
    dimension: str
    method: str = "single"
    groups: int | None = None
    serial: bool = False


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
    bindings: tuple[Binding, ...] = ()
    validations: dict[str, str] = {}  # the dimension of each target column that must hold members
    allow_parents: bool = False  # in those columns
    hierarchies: dict[str, Hierarchy] = {}  # by dimension, from the load's turn on
    currency: Conversion | None = None
    rates: Rates | None = None  # from the load's turn on

    @property
    def needs_rows(self) -> bool:
        """Whether its dimensions or its currency conversion must see each row."""
        return bool(self.validations or self.currency)

    @property
    def source_columns(self) -> list[str]:
        """Those that it names, whether to load, to filter or to split."""
        named = [column.source for column in self.columns] + columns_of(self.filter)
        return list(dict.fromkeys(named + ([self.split.dimension] if self.split else [])))

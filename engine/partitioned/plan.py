"""A partitioned object, as a run freezes it."""

from typing import Literal
from uuid import UUID

from msgspec import Struct

from engine.slices import Slice
from engine.sources import Database
from engine.types import ColumnType

ObjectKind = Literal["datastore", "cube"]
REST = "Rest"  # both its name and its id


class Partition(Struct, frozen=True):
    name: str
    slice: Slice  # on the object's columns; it means the same in any database and in a file
    id: str = ""  # survives a new name and new criteria


class Structure(Struct, frozen=True):
    kind: ObjectKind
    columns: dict[str, ColumnType]
    key: tuple[str, ...] = ()  # only a DataStore has one
    amounts: tuple[str, ...] = ()

    @property
    def sliceable(self) -> list[str]:
        """The columns that criteria and archived slices may name. All of a key's versions must stay together."""
        return list(self.key) if self.kind == "datastore" else [n for n in self.columns if n not in self.amounts]


class ObjectPlan(Struct, frozen=True):
    id: UUID  # survives a new name and a new table
    name: str
    database: Database
    table: str  # the view that reports query
    structure: Structure
    partitions: tuple[Partition, ...]  # disjoint; the last is Rest, so they cover everything
    revision: int = 0  # storage follows only a plan that is at least as new as the last one it followed

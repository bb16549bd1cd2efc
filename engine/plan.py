"""The frozen plan of one load: all that a worker needs, and nothing that an editor can change afterwards."""

from typing import Literal, TypeAlias

from msgspec import Struct

from engine.slices import EVERYTHING, Slice, columns_of
from engine.types import ColumnType

ExportMode = Literal["merge", "replace", "append", "accumulate", "subtract"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day_first", "month_first"]


class Secret:
    """A password. It has no readable repr, and whoever stores a plan must encrypt it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return "Secret(...)"


class Database(Struct, frozen=True):
    name: str  # of the connection, for messages
    address: dict[str, str]  # libpq keywords, without the password
    password: Secret

    @property
    def place(self) -> str:
        """Tells databases apart, whichever connection and user reach them."""
        return "{host}:{port}/{dbname}".format_map({"host": "", "port": "5432", "dbname": ""} | self.address)


class TableSource(Struct, frozen=True, tag="table"):
    database: Database
    table: str  # `name` or `schema.name`
    max_rows_per_query: int | None = None


class FileSource(Struct, frozen=True, tag="file"):
    """A file under the inbox. A format setting that is None is read off the file, or refused if it cannot be."""

    path: str
    separator: str | None = None
    encoding: str | None = None
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    total_rows: bool = True  # whether rows that look like totals are checked and left out


Source: TypeAlias = TableSource | FileSource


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

    @property
    def source_columns(self) -> list[str]:
        """Those that it names, whether to load, to filter or to split."""
        named = [column.source for column in self.columns] + columns_of(self.filter)
        return list(dict.fromkeys(named + ([self.split.dimension] if self.split else [])))

"""Where a load's rows come from."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from msgspec import Struct

from engine.errors import LoadError
from engine.slices import Slice

ANY_PIECES = "\0"  # in place of a split dimension: a streamed table may be read in whatever pieces suit it
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day_first", "month_first"]
SYSTEMS = {
    "postgresql": "PostgreSQL",
    "mysql": "MySQL or MariaDB",
    "sqlite": "SQLite",
    "oracle": "Oracle",
    "mssql": "SQL Server",
}


class Secret:
    """A password. It has no readable repr, and whoever stores a plan must encrypt it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return "Secret(...)"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


class Database(Struct, frozen=True):
    name: str  # of the connection, for messages
    address: dict[str, str]  # in libpq's keywords, whatever the system, and without the password
    password: Secret
    system: str = "postgresql"

    @property
    def place(self) -> str:
        """Tells databases apart, whichever connection and user reach them."""
        if self.system != "postgresql":
            return "/".join(self.address[key] for key in ("host", "dbname") if key in self.address)
        return "{host}:{port}/{dbname}".format_map({"host": "", "port": "5432", "dbname": ""} | self.address)


class Unpivot(Struct, frozen=True):
    """Each of these columns becomes a row, with the column's name under `name` and its value under `value`."""

    columns: tuple[str, ...]
    name: str
    value: str

    def kept(self, label: str, columns: Iterable[str]) -> list[str]:
        """Those of a source's columns that every new row repeats."""
        kept = [each for each in columns if each not in self.columns]
        if taken := [each for each in kept if each in (self.name, self.value)]:
            raise LoadError(f'{label} already has a column "{taken[0]}". Give the unpivoted one another name.')
        return kept


class TableSource(Struct, frozen=True, tag="table"):
    """In PostgreSQL, where children can share a snapshot."""

    database: Database
    table: str  # `name` or `schema.name`; with a query, only what messages call it
    max_rows_per_query: int | None = None
    query: str | None = None
    unpivot: Unpivot | None = None


class StreamedTable(Struct, frozen=True, tag="streamed_table"):
    """In any other system."""

    database: Database
    table: str
    max_rows_per_query: int | None = None
    unpivot: Unpivot | None = None


class FixedField(Struct, frozen=True):
    name: str
    start: int  # the first character of a line is 1
    width: int | None = None  # None reaches the end of the line


class FileSource(Struct, frozen=True, tag="file"):
    """A file under the inbox. A format setting that is None is read off the file, or refused if it cannot be."""

    path: str
    separator: str | None = None
    encoding: str | None = None
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    total_rows: bool = True  # whether rows that look like totals are checked and left out
    sheet: str | None = None  # None means a workbook's first visible one
    fixed_width: tuple[FixedField, ...] = ()
    skip: Slice | None = None
    unpivot: Unpivot | None = None
    counts_from_1904: bool = False  # found in a workbook, whose days usually count from 1900
    record: str | None = None  # the repeating element, if the file is XML
    label: str | None = None  # in place of its path in messages and $FILE, for a file that will be moved


StreamedSource: TypeAlias = FileSource | StreamedTable  # read in one pass, by one worker
Source: TypeAlias = TableSource | StreamedSource

"""Where a load's rows come from."""

from typing import Literal, TypeAlias

from msgspec import Struct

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

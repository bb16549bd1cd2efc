"""Opens a source that is read in one pass: a file, or a table of a database that is not PostgreSQL."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from engine.errors import MissingColumnError
from engine.files.opening import open_file
from engine.layout import Field
from engine.rows.reader import Reader
from engine.rows.sifting import Sifted
from engine.rows.unpivot import Unpivoted, wide_columns
from engine.rows.values import NUMBER_KINDS
from engine.slices import EVERYTHING, Slice, columns_of
from engine.sources import FileSource, StreamedSource, StreamedTable
from engine.types import DECIMAL, TEXT, ColumnType


@dataclass(frozen=True)
class Stream:
    reader: Reader
    types: Mapping[str, ColumnType | None]  # a file's columns have none
    # What is left of the filter: all of it for a file, whose filters take their types from the loaded columns.
    unfiltered: Slice


@contextmanager
def streaming(
    source: StreamedSource,
    inbox: Path,
    wanted: Sequence[str] = (),
    filter: Slice = EVERYTHING,
    dimension: str | None = None,
    most_rows: int | None = None,
    seconds: int | None = None,
) -> Iterator[Stream]:
    """`dimension` lets a table be read in several queries, and `most_rows` and `seconds` are for a preview."""
    if isinstance(source, FileSource):
        with open_file(source, inbox, wanted) as file:
            yield Stream(file, dict.fromkeys(file.columns), filter)
        return
    # SQLAlchemy is slow to import, and most consoles never need it.
    from engine.databases.reader import TableReader
    from engine.databases.session import transaction

    with transaction(source.database, inbox, seconds) as connection:
        table = TableReader(connection, source, filter, dimension, most_rows)
        _check_columns(source, wide_columns(source.unpivot, wanted), table.columns)
        reader: Reader = table
        types = table.types
        if unpivot := source.unpivot:
            reader = Unpivoted(table, unpivot)
            made = {unpivot.name: TEXT, unpivot.value: _common({types[name] for name in unpivot.columns})}
            types = {name: made.get(name) or types[name] for name in reader.columns}
        _check_columns(source, wanted, reader.columns)
        if filter != EVERYTHING:
            compared = {
                name: DECIMAL if types[name].kind in NUMBER_KINDS else types[name] for name in columns_of(filter)
            }
            reader = Sifted(reader, filter, compared)
        yield Stream(reader, types, EVERYTHING)


def checked(fields: Iterable[Field]) -> tuple[Field, ...]:
    """Nothing passes through unread: SQLite keeps any value in any column, and MySQL has dates such as 0000-00-00."""
    return tuple(structs.replace(field, source_type=None) for field in fields)


def _check_columns(source: StreamedTable, wanted: Iterable[str], columns: Sequence[str]) -> None:
    if missing := [name for name in wanted if name not in columns]:
        raise MissingColumnError(
            f'The source {source.table} in "{source.database.name}" has no column "{missing[0]}". '
            f"It has: {', '.join(columns)}.",
            missing[0],
        )


def _common(types: set[ColumnType]) -> ColumnType:
    return next(iter(types)) if len(types) == 1 else DECIMAL if all(each.is_exact_number for each in types) else TEXT

"""Read-only looks at sources and targets, for editors."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from msgspec import structs
from psycopg import sql

from engine.files.opening import open_file
from engine.files.proposal import proposed_types
from engine.files.samples import sample_file
from engine.inbox import is_pattern
from engine.layout import LINE, Field, lay_out
from engine.plan import Column, LoadPlan
from engine.postgres import catalog
from engine.postgres.copying import copy_out
from engine.postgres.session import compose, connect, each
from engine.postgres.source import Snapshot, snapshot
from engine.rows.convert import converted
from engine.rows.copy_text import CopyTextReader
from engine.rows.reader import Reader
from engine.rows.sampling import transformed_sample
from engine.sample import Sample
from engine.slices import EVERYTHING, Slice, columns_of
from engine.sources import Database, FileSource, Source, StreamedSource, StreamedTable, TableSource
from engine.split_methods.method import natural_order
from engine.streams import Stream, checked, streaming
from engine.transform import columns_read
from engine.types import TEXT, ColumnType

PREVIEW_SECONDS = 20
SAMPLE_ROWS = 20
SUGGESTIONS = 200
SEARCHED_ROWS = 1_000_000  # suggestions come from the first rows that match, so that they stay quick


@dataclass(frozen=True)
class TargetInfo:
    columns: dict[str, str]
    primary_key: tuple[str, ...]


def server_version(database: Database, inbox: Path) -> str:
    if database.system != "postgresql":
        from engine.databases.session import version  # SQLAlchemy is slow to import

        return version(database, inbox)
    with connect(database) as session:
        return f"PostgreSQL {session.value('show server_version').split()[0]}"


def table_names(database: Database, writable: bool = False) -> list[str]:
    with connect(database) as session:
        return catalog.table_names(session, writable)


def source_tables(database: Database, inbox: Path) -> list[str]:
    if database.system == "postgresql":
        return table_names(database)
    from engine.databases import session

    return session.table_names(database, inbox)


def source_columns(source: Source, inbox: Path, wanted: Sequence[str] = ()) -> dict[str, str]:
    """A table's columns with their types, or a file's with the types that they seem to have."""
    if isinstance(source, FileSource):
        with open_file(_sampled(source, inbox), inbox, wanted) as reader:
            # XML may offer hundreds of paths, so each gets its type when it is picked.
            return dict.fromkeys(reader.columns, "text") if source.record else proposed_types(reader)
    if isinstance(source, StreamedTable):
        with _first_rows(source, inbox, wanted) as stream:
            return {name: type_.sql for name, type_ in stream.types.items() if type_}
    with _glance(source) as table:
        return {name: type_.sql for name, type_ in table.types(wanted).items()}


def target_columns(database: Database, table: str) -> TargetInfo | None:
    with connect(database) as session:
        if not (found := catalog.find_table(session, table)):
            return None
        columns = {name: column.type.sql for name, column in found.columns.items() if not column.generated}
        return TargetInfo(columns, next(iter(catalog.unique_keys(session, found)), ()))


def members(source: Source, inbox: Path, column: str, search: str = "") -> list[str]:
    found: set[str] = set()
    if isinstance(source, StreamedSource):
        with _first_rows(source, inbox, [column]) as stream:
            rows = 0
            for package in stream.reader.packages([column]):
                values = package[column].drop_nulls().unique(maintain_order=True)
                found.update(
                    values.filter(values.str.to_lowercase().str.contains(search.lower(), literal=True))[:SUGGESTIONS]
                )
                rows += package.height
                if len(found) >= SUGGESTIONS or rows >= SEARCHED_ROWS:
                    break
    else:
        with _glance(source) as table:
            table.types([column])
            query = compose(
                """select distinct value from (
                       select {0}::text collate "default" as value from {1}
                       where strpos(lower({0}::text collate "default"), lower({2})) > 0 limit {3}
                   ) matching order by 1 limit {4}""",
                sql.Identifier(column),
                table.relation,
                sql.Literal(search),
                sql.Literal(SEARCHED_ROWS),
                sql.Literal(within_limit(source, SUGGESTIONS)),
            )
            found.update(value for (value,) in table.session.execute(query))
    return sorted(found - {""}, key=natural_order)[:SUGGESTIONS]


def source_sample(source: Source, inbox: Path, filter: Slice = EVERYTHING, columns: Sequence[Column] = ()) -> Sample:
    wanted = list(dict.fromkeys([column.source for column in columns] + columns_of(filter)))
    if isinstance(source, StreamedSource):
        with _first_rows(source, inbox, wanted, filter) as stream:
            return _sample(stream.reader, checked(_fields(columns, stream.types)), stream.unfiltered)
    with _glance(source) as table:
        fields = _fields(columns, table.types(wanted))
        with reading(table, fields, filter, within_limit(source, SAMPLE_ROWS)) as text:
            return _sample(text, fields, EVERYTHING)


def loaded_sample(plan: LoadPlan, inbox: Path) -> Sample:
    """With its values computed and mapped."""
    source = plan.source
    if isinstance(source, StreamedSource):
        with _first_rows(source, inbox, plan.source_columns, plan.filter) as stream:
            fields = checked(lay_out(plan, stream.types, None))
            return transformed_sample(plan, stream.reader, fields, stream.unfiltered, SAMPLE_ROWS)
    with _glance(source) as table:
        types = table.types(plan.source_columns)
        fields = lay_out(plan, types, None)
        needed = _fields([Column(name, name) for name in columns_read(plan, fields)], types)
        with reading(table, needed, plan.filter, within_limit(source, SAMPLE_ROWS)) as text:
            return transformed_sample(plan, text, fields, EVERYTHING, SAMPLE_ROWS)


@contextmanager
def reading(
    table: Snapshot, fields: Sequence[Field], predicate: Slice, limit: int, distinct: bool = False
) -> Iterator[Reader]:
    names = list(dict.fromkeys(field.source for field in fields))
    values = sql.SQL("distinct " if distinct else "") + each("{0}", names)
    query = table.select(values, predicate, None, ()) + compose(" limit {}", sql.Literal(limit))
    with copy_out(table.session, query, "csv", lambda _: None) as blocks:
        yield CopyTextReader(list(blocks), names, table.source.table, ())


def within_limit(source: TableSource, rows: int) -> int:
    return min(rows, source.max_rows_per_query or rows)


def _first_rows(
    source: StreamedSource, inbox: Path, wanted: Sequence[str], filter: Slice = EVERYTHING
) -> AbstractContextManager[Stream]:
    source = _sampled(source, inbox) if isinstance(source, FileSource) else source
    return streaming(source, inbox, wanted, filter, most_rows=SEARCHED_ROWS, seconds=PREVIEW_SECONDS)


def _sampled(source: FileSource, inbox: Path) -> FileSource:
    if not is_pattern(source.path):
        return source
    return structs.replace(source, path=str(sample_file(inbox, source.path, source.encoding).relative_to(inbox)))


@contextmanager
def _glance(source: TableSource) -> Iterator[Snapshot]:
    with snapshot(source) as table:
        table.session.limit_statements(PREVIEW_SECONDS)
        yield table


def _fields(columns: Sequence[Column], types: Mapping[str, ColumnType | None]) -> list[Field]:
    fields = []
    for column in columns or [Column(name, name) for name in types]:
        type_ = column.type or types[column.source] or TEXT
        fields.append(Field(column.name, column.source, types[column.source], type_, type_, required=False))
    return fields


def _sample(reader: Reader, fields: Sequence[Field], predicate: Slice) -> Sample:
    rows: list[tuple[str | None, ...]] = []
    problems: list[str] = []
    for package in converted(reader, fields, amounts=(), filter=predicate):
        rows += package.rows.drop(LINE).head(SAMPLE_ROWS - len(rows)).cast(pl.String).rows()
        problems += [tally.problem for tally in package.tallies.values() if tally.problem]
        if len(rows) == SAMPLE_ROWS or problems:
            break
    return Sample([field.name for field in fields], [field.type.sql for field in fields], rows, problems, reader.notes)

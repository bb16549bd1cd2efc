"""How many rows of a source have each value of one column, as that column's type in an object reads them."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from psycopg import sql

from engine.errors import LoadError
from engine.layout import Field
from engine.partitioned.value_sets import read_value
from engine.postgres.session import compose
from engine.postgres.source import snapshot
from engine.preview import PREVIEW_SECONDS, SEARCHED_ROWS
from engine.rows.convert import converted
from engine.sources import Source, StreamedSource, TableSource
from engine.streams import streaming
from engine.types import ColumnType

MOST_VALUES = 50_000

_RUNS = """
    select min(value)::text, sum(rows)::bigint from (
        select value, rows, floor((sum(rows) over (order by value) - rows) * {most} / sum(rows) over ()) as run
        from (select {value} as value, count(*) as rows from {relation} group by 1) counted
    ) numbered group by run, value is null
"""


@dataclass(frozen=True)
class Census:
    counts: list[tuple[str, int]]  # in the values' order; a time counts as the start of its day
    others: int  # rows whose value is missing or cannot be read
    has_every_value: bool = True  # otherwise a count includes the values up to the next one
    is_of_all_rows: bool = True


def census(source: Source, inbox: Path, column: str, type_: ColumnType) -> Census:
    if isinstance(source, StreamedSource):
        return _of_stream(source, inbox, column, type_)
    return _of_table(source, column, type_)


def _of_table(source: TableSource, column: str, type_: ColumnType) -> Census:
    with snapshot(source) as table:
        table.session.limit_statements(PREVIEW_SECONDS)
        found = table.types([column])[column]
        is_ordered_alike = type_.kind in (found.kind, "text") or (type_.is_exact_number and found.is_exact_number)
        is_time = type_.kind != "text" and found.kind in ("timestamp", "timestamptz")
        template = '{}::text collate "C"' if type_.kind == "text" else "{}::date" if is_time else "{}"
        value = compose(template, sql.Identifier(column))
        most = sql.Literal(MOST_VALUES)
        counting = "select ({0})::text, count(*) from {1} group by {0} limit {2} + 1"
        rows = table.session.execute(compose(counting, value, table.relation, most)).fetchall()
        if len(rows) <= MOST_VALUES:
            return Census(*_read(rows, type_))
        if not is_ordered_alike:
            raise LoadError(f'"{column}" has over {MOST_VALUES:,} values, and is {found.sql} in the source.')
        rows = table.session.execute(compose(_RUNS, value=value, relation=table.relation, most=most)).fetchall()
        return Census(*_read(rows, type_), has_every_value=False)


def _of_stream(source: StreamedSource, inbox: Path, column: str, type_: ColumnType) -> Census:
    counts: Counter[str | None] = Counter()
    field = Field(column, column, None, type_, type_, required=False)
    with streaming(source, inbox, [column], most_rows=SEARCHED_ROWS, seconds=PREVIEW_SECONDS) as stream:
        for package in converted(stream.reader, [field], amounts=()):
            values = package.rows[column].cast(pl.String)
            values = values.str.head(10) if type_.kind in ("timestamp", "timestamptz") else values
            counts.update(dict(values.value_counts(name=f"{column} rows").iter_rows()))
            counts[None] += sum(tally.rejected for tally in package.tallies.values())
            if counts.total() >= SEARCHED_ROWS:
                break
    return Census(*_read(list(counts.items()), type_), is_of_all_rows=counts.total() < SEARCHED_ROWS)


def _read(rows: list[tuple[Any, ...]], type_: ColumnType) -> tuple[list[tuple[str, int]], int]:
    counts: Counter[Any] = Counter()
    spellings, others = {}, 0
    for text, count in rows:
        try:
            if text is None:
                raise ValueError
            value, spellings[value] = read_value(text, type_)
        except (ValueError, OverflowError):
            others += count
        else:
            counts[value] += count
    return [(spellings[value], counts[value]) for value in sorted(counts)], others

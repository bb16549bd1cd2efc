"""The files of a pooled import. A kept row's line holds its file's position, as a staged row's does."""

from collections.abc import Collection, Mapping
from typing import NamedTuple
from uuid import UUID

import msgspec
from psycopg import sql

from engine.layout import LINES_PER_FILE
from engine.postgres.catalog import has_table
from engine.postgres.fence import Fence, ensure_own_schema
from engine.postgres.session import Session, compose
from engine.sources import FileSource

POSITION = compose("(k.line / {})", sql.Literal(LINES_PER_FILE))  # of the kept row's file; 0 unless it was pooled
LINE_IN_FILE = compose("mod(k.line, {})", sql.Literal(LINES_PER_FILE))

_TABLE = """
    create table if not exists {schema}.kept_files (
        load uuid references {schema}.imports on delete cascade, position integer, path text collate "C" not null,
        source text not null, primary key (load, position)
    )"""
_FORGET = """
    delete from {schema}.kept_files where load = any(array(
        select unnest({loads}::uuid[]) except select load from {schema}.files where load = any({loads}::uuid[])
        except select load from {schema}.imports
               where load = any({loads}::uuid[]) and description @> '{{"is_listed": true}}'))"""

FileKey = tuple[UUID, int]  # the load that read it, and its position there


class KeptFile(NamedTuple):
    path: str
    source: FileSource  # with the formats that were found


def add_files_table(fence: Fence) -> None:
    """Call in a transaction."""
    if not has_table(fence.session, fence.schema, "kept_files"):
        ensure_own_schema(fence.session)
        fence.session.execute(fence.sql(_TABLE))


def keep_files(fence: Fence, files: Mapping[int, KeptFile], folder: str) -> None:
    """Their paths are kept without `folder`."""
    with fence.session.cursor().copy(fence.sql("copy {schema}.kept_files from stdin")) as copy:
        for position, (path, source) in files.items():
            copy.write_row(
                (fence.claim.load, position, path.removeprefix(folder), msgspec.json.encode(source).decode())
            )


def path_of_file(schema: str) -> sql.Composed:
    """Of the kept row `k`, or null unless it was pooled."""
    query = "(select path from {}.kept_files f where f.load = k.origin and f.position = {})"
    return compose(query, sql.Identifier(schema), POSITION)


def read_alike(session: Session, schema: str, load: UUID) -> list[tuple[FileSource, dict[int, str]]]:
    """The files that share their formats, by position."""
    query = """select source, array_agg(position), array_agg(path) from {}.kept_files where load = {}
               group by source order by min(position)"""
    found = session.execute(compose(query, sql.Identifier(schema), sql.Literal(load))).fetchall()
    return [
        (msgspec.json.decode(source, type=FileSource), dict(sorted(zip(positions, paths, strict=True))))
        for source, positions, paths in found
    ]


def is_from(files: Collection[FileKey]) -> sql.Composed:
    """A condition on the kept row `k`."""
    loads, positions = (sql.Literal(list(values)) for values in zip(*files, strict=True))
    return compose("(k.origin, {}) in (select * from unnest({}::uuid[], {}::bigint[]))", POSITION, loads, positions)


def forget_files(fence: Fence, loads: Collection[UUID]) -> None:
    """Of those loads that no ledger names any more. A list's stay: Map and Validate may have copied its rows."""
    if has_table(fence.session, fence.schema, "kept_files"):
        fence.session.execute(fence.sql(_FORGET, loads=sql.Literal(list(loads))))


def drop_ledger(fence: Fence, key: UUID) -> None:
    """With it go the bad rows of the files that its load rejected, which belong to no period."""
    query = """with unheld as (delete from {schema}.kept_rows where load = {ledger} and period is null),
                    entries as (delete from {schema}.files where ledger = {ledger} returning load)
               select distinct load from entries"""
    loads = fence.session.execute(fence.sql(query, ledger=sql.Literal(key))).fetchall()
    forget_files(fence, [load for (load,) in loads])

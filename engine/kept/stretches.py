"""One pass over kept rows gives their totals, and where each stretch of them lies. A page then reads only its own."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

from psycopg import sql

from engine.postgres.session import Session, compose

# Whatever changes published rows also adds or removes a version, or expires an import. Rewriting the table moves them.
_STATE = """
    select concat_ws(' ', pg_postmaster_start_time(), current_database(), pg_relation_filenode({table}::regclass),
                     pg_stat_get_tuples_deleted({table}::regclass), pg_stat_get_tuples_updated({table}::regclass),
                     (select md5(string_agg(position::text, ' ' order by position)) from {schema}.kept_versions),
                     (select count(*) from {schema}.imports where is_expired))
"""


class Stretch(NamedTuple):
    """The rows of one status among neighbouring lines."""

    origin: UUID
    batch: int
    number: int
    status: str
    rows: int
    amounts: list[Decimal]
    unmapped: int
    first: str  # no row lies outside these two addresses in the table
    last: str


class Share(NamedTuple):
    """What a page takes from the stretches that have the same lines."""

    stretches: list[Stretch]
    offset: int
    limit: int


def state_of_published(session: Session, schema: str) -> str:
    """As long as this stays the same, so do the kept rows of every load that has published."""
    table = sql.Literal(sql.Identifier(schema, "kept_rows").as_string())
    return str(session.value(compose(_STATE, table=table, schema=sql.Identifier(schema))))


def surveyed(session: Session, query: sql.Composed, state: str) -> list[Stretch]:
    """With a state, the answer is remembered for as long as that lasts."""
    memory = _memory(sha256(state.encode() + query.as_bytes(session)).digest()) if state else []
    if not memory:
        with session.transaction(force_rollback=True):
            session.execute("set local enable_sort = off")  # the planner expects as many stretches as rows
            memory.append([Stretch(*row) for row in session.execute(query)])
    return memory[0]


def shares(stretches: Sequence[Stretch], origins: Sequence[UUID], offset: int, limit: int) -> Iterator[Share]:
    """In the order of their import."""
    ranks = {origin: rank for rank, origin in enumerate(origins)}
    by_lines: dict[tuple[int, int, int], list[Stretch]] = {}
    for each in stretches:
        by_lines.setdefault((ranks[each.origin], each.batch, each.number), []).append(each)
    for _, alike in sorted(by_lines.items()):
        rows = sum(each.rows for each in alike)
        if (taken := min(limit, rows - offset)) > 0:
            yield Share(alike, offset, taken)
            limit -= taken
        offset = max(offset - rows, 0)


@lru_cache(maxsize=32)
def _memory(_key: bytes) -> list[list[Stretch]]:
    return []

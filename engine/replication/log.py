"""The logging table: the keys that have changed, each with the range that its row was in.

It has no order and no high-water mark. A round applies the entries that its snapshot sees and deletes just those,
so a transaction that commits late is simply seen by a later round.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from psycopg import sql

from engine.layout import RESERVED_PREFIX
from engine.postgres.fence import own_schema
from engine.postgres.predicates import where
from engine.postgres.session import Session, compose, each
from engine.replication.plan import ReplicationPlan
from engine.replication.shape import Column, Shape

WHOLE_TABLE = 0  # in place of a range's number: the table was truncated, or the trigger could not read a row
WANTED = f"{RESERVED_PREFIX}wanted"  # the last column of the rows that travel: whether the target should get the row
_VACUUM_AFTER = 20_000  # entries; fewer can wait for autovacuum


class Backlog(Struct, frozen=True):
    changes: int = 0
    lag: float = 0  # seconds since the oldest was made


def log_of(session: Session, plan: ReplicationPlan) -> sql.Identifier:
    return sql.Identifier(own_schema(session), log_name(plan))


def log_name(plan: ReplicationPlan) -> str:
    return f"log_{plan.capture.hex}"


def key_columns(shape: Shape) -> list[str]:
    return [f"key_{place}" for place in range(1, len(shape.key) + 1)]


def backlogs(session: Session, plan: ReplicationPlan) -> dict[int, Backlog]:
    """By the number of each range that has any."""
    query = """select {}, count(*), extract(epoch from clock_timestamp() - min(logged_at))::float8
               from {} group by 1 order by 1"""
    rows = session.execute(compose(query, _range_number(plan, "range_number"), log_of(session, plan)))
    return {number: Backlog(changes, max(lag, 0)) for number, changes, lag in rows}


def exists(session: Session, plan: ReplicationPlan) -> bool:
    query = (
        "select true from pg_class c join pg_namespace n on n.oid = relnamespace where nspname = %s and relname = %s"
    )
    return bool(session.value(query, [own_schema(session), log_name(plan)]))


def has_entries(session: Session, plan: ReplicationPlan) -> bool:
    return bool(session.value(compose("select exists (select from {})", log_of(session, plan))))


def changed_rows(session: Session, plan: ReplicationPlan, shape: Shape, number: int) -> sql.Composed:
    """Each changed key once, with its row as it is now. A key that was logged in several ranges goes to the first of
    them, so in one snapshot no two ranges get the same key."""
    logged = dict(zip(shape.key, map(sql.Identifier, key_columns(shape)), strict=True))
    values = [
        compose("coalesce(s.{}, l.{})", column.identifier, logged[column])
        if column in logged
        else compose("s.{}", column.identifier)
        for column in shape.columns
    ]
    # OFFSET keeps the planner to one index lookup a key: it has no statistics of a table that is always emptied.
    return compose(
        """
        select {values}, s.{wanted} is not null
        from (select {keys} from {log} where range_number between 1 and {last} group by {keys} having {own}
              order by {keys}) l
        left join lateral (select {columns}, true as {wanted} from {table} t where {same} and {filter} offset 0) s
            on true
        """,
        values=sql.SQL(", ").join(values),
        wanted=sql.Identifier(WANTED),
        keys=each("{0}", key_columns(shape)),
        log=log_of(session, plan),
        last=sql.Literal(number if number < len(plan.ranges) else 2**15 - 1),
        own=compose("{} = {}", _range_number(plan, "min(range_number)"), sql.Literal(number)),
        columns=sql.SQL(", ").join(compose("t.{}", column.value) for column in shape.columns),
        table=shape.identifier,
        same=sql.SQL(" and ").join(_is_logged_key(column, name) for column, name in logged.items()),
        filter=where(plan.following, "t"),
    )


def consume(session: Session, plan: ReplicationPlan, only_whole_table: bool = False) -> None:
    """Deletes the entries that the session's snapshot sees, and ends its transaction. The target must have them."""
    which = compose("range_number = {}", sql.Literal(WHOLE_TABLE)) if only_whole_table else sql.SQL("true")
    deleted = session.execute(compose("delete from {} where {}", log_of(session, plan), which)).rowcount
    session.execute("set local synchronous_commit = off; commit")  # if this is lost, they are harmless to apply again
    if deleted >= _VACUUM_AFTER:
        session.execute(compose("vacuum (skip_locked, truncate false) {}", log_of(session, plan)))


def note_keys(session: Session, plan: ReplicationPlan, shape: Shape, number: int, keys: Iterable[Sequence[str]]) -> int:
    columns = each("{0}", key_columns(shape))
    cursor = session.cursor()
    with cursor.copy(compose("copy {} (range_number, {}) from stdin", log_of(session, plan), columns)) as copy:
        for key in keys:
            copy.write_row((number, *key))
    return cursor.rowcount


def note_rows_of(session: Session, plan: ReplicationPlan, shape: Shape, partition: sql.Identifier) -> None:
    session.execute(
        compose(
            "insert into {} (range_number, {}) select {}, {} from {} where {}",
            log_of(session, plan),
            each("{0}", key_columns(shape)),
            range_of(plan),
            sql.SQL(", ").join(column.value for column in shape.key),
            partition,
            where(plan.following),
        )
    )


def range_of(plan: ReplicationPlan, *row: str, as_text: bool = False) -> sql.Composable:
    if not plan.range_column:
        return sql.Literal(1)
    column = compose("{}::text" if as_text else "{}", sql.Identifier(*row, plan.range_column))
    above = [
        compose("when {} > {} then {}", column, sql.Literal(bound), sql.Literal(number))
        for number, bound in enumerate(plan.bounds, 2)
    ]
    return compose("case {} else 1 end", sql.SQL(" ").join(reversed(above)))


def _range_number(plan: ReplicationPlan, logged: str) -> sql.Composed:
    """An entry may be from a time when there were more ranges."""
    return compose("least({}, {})", sql.SQL(logged), sql.Literal(len(plan.ranges)))


def _is_logged_key(column: Column, logged: sql.Identifier) -> sql.Composed:
    test = compose("t.{} = l.{}", column.identifier, logged)
    if column.declared != column.type:
        test += compose("::{}", sql.SQL(column.declared))
    if column.is_loose_text:
        test += compose(' and t.{} collate "C" = l.{}', column.value, logged)
    return test

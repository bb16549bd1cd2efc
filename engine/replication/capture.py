"""What is installed in a source: a logging table, a function that fills it, and two triggers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

import psycopg
from psycopg import sql

from engine.errors import TransientError
from engine.postgres.catalog import Table, TableColumn
from engine.postgres.fence import ensure_own_schema, own_schema, schema_of_role
from engine.postgres.predicates import where
from engine.postgres.session import Session, compose, connect, each
from engine.replication.log import WHOLE_TABLE, key_columns, log_name, log_of, range_of
from engine.replication.plan import ReplicationPlan
from engine.replication.shape import Shape, checked_shape, conditions_of, source_table
from engine.slices import And, columns_of

LOCK_TIMEOUT = "2s"  # the table's other users queue behind a lock that waits

_LOG = """create table if not exists {log} (
    range_number smallint not null,
    logged_at timestamptz not null default clock_timestamp(),
    {keys}
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000)"""

# The inner block writes nothing, so it costs no subtransaction id.
_BODY = """
declare
    old_range smallint;
    new_range smallint;{variables}
begin
    if tg_op = 'TRUNCATE' then
        insert into {log} (range_number) values ({whole});
        return null;
    end if;
    begin
        if tg_op <> 'INSERT'{old_filter} then
            old_range := {old_range};{old_keys}
        end if;
        if tg_op <> 'DELETE'{new_filter} then
            new_range := {new_range};{new_keys}
        end if;
    exception when others then
        -- A column has been changed. That stops the replication, but never the writer.
        insert into {log} (range_number) values ({whole});
        return null;
    end;
    if new_range is not null then
        insert into {log} (range_number, {keys}) values (new_range, {new});
    end if;
    if old_range is not null and ({old}) is distinct from ({new}) then
        insert into {log} (range_number, {keys}) values (old_range, {old});
    end if;
    return null;
end
"""
_FUNCTION = """create function {function}() returns trigger language plpgsql
security definer set search_path = pg_catalog, pg_temp{settings} as {body}"""
# A date or a time must mean the same to the trigger as to the reader, whatever the writer's session has set.
_SETTINGS = " set timezone = 'UTC' set datestyle = 'ISO, YMD' set intervalstyle = 'postgres' set extra_float_digits = 3"
# WHEN makes the trigger depend on the logging table, which then cannot be dropped from under the writers.
_TRIGGER = """create trigger {name} after {events} on {table}
for each {unit} when ({log}::regclass is not null) execute function {function}()"""


def function_name(plan: ReplicationPlan) -> str:
    return f"capture_{plan.capture.hex}"


def trigger_names(plan: ReplicationPlan) -> tuple[str, str]:
    return f"splitdeck_{plan.capture.hex}_rows", f"splitdeck_{plan.capture.hex}_truncate"


def installation_sql(plan: ReplicationPlan) -> str:
    with connect(plan.source) as session:
        schema = compose("create schema if not exists {}", sql.Identifier(own_schema(session)))
        return _script(session, [schema, *_installation(session, plan, checked_shape(session, plan))])


def removal_sql(plan: ReplicationPlan) -> str:
    """Needs no connection, since it is wanted most when the source cannot be reached."""
    return _script(None, _removal(plan, schema_of_role(plan.source.address.get("user", ""))))


def install(session: Session, plan: ReplicationPlan, shape: Shape, confirm: Callable[[], None]) -> None:
    """In place of any that is there. Creating a trigger waits for the table's open writers, so every change is then
    either committed or logged. `confirm` may raise, to call it off at the last moment."""
    with _altering(session, plan):
        ensure_own_schema(session)
        drop_function, drop_log = _removal(plan, own_schema(session))
        session.execute(drop_function)
        logged = session.value(
            """select array_agg(format_type(atttypid, atttypmod) order by attnum) from pg_attribute
               where attrelid = to_regclass(%s) and starts_with(attname, 'key_')""",
            [log_of(session, plan).as_string(session)],
        )
        if logged != [column.type for column in shape.key]:
            session.execute(drop_log)
        for statement in _installation(session, plan, shape):
            session.execute(statement)
        confirm()


def remove(session: Session, plan: ReplicationPlan) -> None:
    with _altering(session, plan):
        for statement in _removal(plan, own_schema(session)):
            session.execute(statement)


@contextmanager
def _altering(session: Session, plan: ReplicationPlan) -> Iterator[None]:
    try:
        with session.transaction():
            session.execute(compose("set local lock_timeout = {}", sql.Literal(LOCK_TIMEOUT)))
            session.execute("select pg_advisory_xact_lock(hashtextextended(%s, 0))", [function_name(plan)])
            yield
    except psycopg.errors.LockNotAvailable:
        raise TransientError(
            f'The triggers of {plan.source_table} in "{session.name}" cannot be changed while another transaction '
            "that has used the table stays open."
        ) from None


def _installation(session: Session, plan: ReplicationPlan, shape: Shape) -> list[sql.Composed]:
    table = source_table(session, plan.source_table)
    log, function = log_of(session, plan), sql.Identifier(own_schema(session), function_name(plan))
    keys = [
        compose("{} {}", sql.Identifier(name), sql.SQL(column.type))
        for name, column in zip(key_columns(shape), shape.key, strict=True)
    ]
    statements = [
        compose(_LOG, log=log, keys=sql.SQL(",\n    ").join(keys)),
        # Without an identity, a publication of all tables would forbid deleting from it.
        compose("alter table {} replica identity full", log),
        _function(session, plan, shape, table, function),
    ]
    is_owner = session.value("select pg_has_role(relowner, 'usage') from pg_class where oid = %s", [table.oid])
    kinds = ("insert or update or delete", "row"), ("truncate", "statement")
    for name, (events, unit) in zip(map(sql.Identifier, trigger_names(plan)), kinds, strict=True):
        parts = {"events": sql.SQL(events), "unit": sql.SQL(unit), "log": sql.Literal(log.as_string(session))}
        statements.append(compose(_TRIGGER, name=name, table=table.identifier, function=function, **parts))
        if is_owner:  # then it also fires for sessions that act as a replica, such as a subscription's
            statements.append(compose("alter table {} enable always trigger {}", table.identifier, name))
    return statements


def _function(
    session: Session, plan: ReplicationPlan, shape: Shape, table: Table, function: sql.Identifier
) -> sql.Composed:
    testable = _testable(session, table)
    conditions = [part for part in conditions_of(plan.following) if columns_of(part)[0] in testable]
    keys = list(zip(key_columns(shape), shape.key, strict=True))
    parts: dict[str, sql.Composable] = {"keys": each("{0}", key_columns(shape)), "whole": sql.Literal(WHOLE_TABLE)}
    variables = []
    # A round gives each key to one range whatever the log says, so text order only moves work between the ranges.
    is_foreign = bool(plan.range_column and not _has_plain_operators(table.columns[plan.range_column]))
    for row in "old", "new":
        named = [(sql.SQL(f"{row}_{name}"), column) for name, column in keys]
        variables += [compose("\n    {} {};", name, sql.SQL(column.type)) for name, column in named]
        parts |= {
            row: sql.SQL(", ").join(name for name, _ in named),
            f"{row}_filter": compose(" and {}", where(And(tuple(conditions)), row)) if conditions else sql.SQL(""),
            f"{row}_range": range_of(plan, row, as_text=is_foreign),
            f"{row}_keys": sql.Composed(
                [compose("\n            {} := {}.{};", name, sql.SQL(row), column.value) for name, column in named]
            ),
        }
    body = compose(_BODY, log=log_of(session, plan), variables=sql.Composed(variables), **parts).as_string(session)
    quote = next(quote for number in count() if (quote := f"$body{number or ''}$") not in body)
    tested = [*columns_of(And(tuple(conditions))), *filter(None, [plan.range_column])]
    is_plain = all(table.columns[name].type.kind in ("text", "integer", "decimal", "boolean") for name in tested)
    settings = sql.SQL("" if is_plain else _SETTINGS)
    return compose(_FUNCTION, function=function, settings=settings, body=sql.SQL(quote + body + quote))


def _testable(session: Session, table: Table) -> set[str]:
    """The reader applies conditions on the other columns alone. A trigger sees no virtual column."""
    query = "select array(select attname::text from pg_attribute where attrelid = %s and attgenerated = 'v')"
    virtual = session.value(query, [table.oid])
    return {name for name, column in table.columns.items() if _has_plain_operators(column) and name not in virtual}


def _has_plain_operators(column: TableColumn) -> bool:
    """Those of an extension's type are not on the function's search path. An enum's are."""
    return column.is_built_in or column.equal_means_same_text


def _removal(plan: ReplicationPlan, schema: str) -> list[sql.Composed]:
    """Dropping the function takes the triggers with it, which needs no right on their table."""
    return [
        compose("drop function if exists {}() cascade", sql.Identifier(schema, function_name(plan))),
        compose("drop table if exists {}", sql.Identifier(schema, log_name(plan))),
    ]


def _script(session: Session | None, statements: list[sql.Composed]) -> str:
    return "\n\n".join(f"{statement.as_string(session)};" for statement in statements)

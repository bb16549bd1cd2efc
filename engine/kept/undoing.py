"""Saves the target's rows before and after a Standard load, and puts them back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

from psycopg import sql

from engine.errors import LoadError
from engine.kept import versions
from engine.locking import refuse_locked_pov
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.postgres.catalog import Table, find_table, sequences
from engine.postgres.fence import Fence
from engine.postgres.folding import Rows
from engine.postgres.guards import forget, refuse_locked
from engine.postgres.regions import among_combinations, among_members
from engine.postgres.session import Session, compose, each
from engine.regions import derived_columns

_IMAGES = sql.Identifier("pg_temp", "splitdeck_images")
_CHANGES = sql.Identifier("pg_temp", "splitdeck_changes")
_COPIES = sql.Identifier("_splitdeck_copies")  # how many more of the row there were before the load than after it
_CONTENT = sql.Identifier("_splitdeck_content")
_AFTER = sql.Identifier("_splitdeck_after")


@contextmanager
def remembered(
    fence: Fence, plan: LoadPlan, rows: Rows, target: Table | None, touched: sql.Composable
) -> Iterator[None]:
    """Goes around applying the mode. `touched` covers the target rows that it may change or remove."""
    if not plan.standard:
        yield
        return
    scopes: list[sql.Composable] = [touched] if target else [sql.SQL("true")]
    if target and not rows.key:  # then only their values tell the new rows
        own, staged = each("t.{0}", rows.names), each("s.{0}", rows.names)
        scopes.append(compose("row({})::text in (select row({})::text from {} s)", own, staged, rows.table))
    if target:
        _save(fence, target, scopes, is_before=True)
    yield
    target = target or find_table(fence.session, plan.target.table)
    assert target
    _save(fence, target, scopes, is_before=False)
    allow_undo(fence, signature(target))


def remember_removed(fence: Fence, target: Table, where: sql.Composable) -> None:
    """For rows that are about to be cleared ahead of the load."""
    _save(fence, target, [where], is_before=True)


def allow_undo(fence: Fence, columns: str = "") -> None:
    """Without `columns`, the load has left the target alone."""
    query = "update {schema}.imports set undoable_columns = {columns} where load = {key}"
    fence.session.execute(fence.sql(query, columns=sql.Literal(columns)))


def undo(fence: Fence, plan: LoadPlan, load: UUID, target: Table | None) -> Outcome:
    """Call in a transaction that has locked the target."""
    refuse_locked_pov(plan)
    session, key = fence.session, sql.Literal(load)
    columns = session.value(fence.sql("select undoable_columns from {schema}.imports where load = {load}", load=key))
    versions.take_back(fence, plan, load)
    if columns is None:
        raise LoadError(
            f"This load of {plan.name} can no longer be undone: it has been undone already, its retention has "
            f"passed, or it is not among the last {versions.UNDOABLE_LOADS} of its point of view."
        )
    summary = "The kept rows are as they were before the load."
    if columns:
        if not target or signature(target) != columns:
            raise LoadError(f"The table {plan.target.table} has been dropped or altered since the load.")
        _unpack(fence, load, target)
        _refuse_if_not_latest(session, plan, target)
        refuse_locked(fence, plan.locks, target, _CHANGES)
        removed, restored = _put_back(session, plan, target)
        summary = f"Undone. Rows: {removed:,} of the load's taken away, {restored:,} earlier ones put back."
        forget(fence, load)
    query = """delete from {schema}.undo_rows where load = {load};
               update {schema}.imports set undoable_columns = null where load = {load}"""
    session.execute(fence.sql(query, load=key))
    return Outcome(summary=summary)


def _save(fence: Fence, target: Table, scopes: Sequence[sql.Composable], is_before: bool) -> None:
    query = "insert into {schema}.undo_rows select {key}, {is_before}, content from {rows}"
    fence.session.execute(fence.sql(query, is_before=sql.Literal(is_before), rows=_contents(target, scopes)))


def _contents(target: Table, scopes: Sequence[sql.Composable]) -> sql.Composed:
    """A union rather than an OR, under which PostgreSQL would try the conditions row by row."""
    select = "select t.tableoid, t.ctid, (t.*)::text from {} t where {}"
    found = sql.SQL(" union ").join(compose(select, target.identifier, scope) for scope in scopes)
    return compose("({}) found(relation, place, content)", found)


def signature(table: Table) -> str:
    return f"{table.oid} " + " ".join(f"{column.number}:{column.type.sql}" for column in table.columns.values())


def _unpack(fence: Fence, load: UUID, target: Table) -> None:
    fence.session.execute(
        fence.sql(
            """create temp table {images} on commit drop as
               with counted as materialized (
                   select content, content::{target} as typed, sum(case when is_before then 1 else -1 end) as copies,
                          count(*) filter (where not is_before) as after
                   from {schema}.undo_rows where load = {load} group by content
               )
               select (typed).*, content as {content}, copies as {copies}, after as {after} from counted;
               create temp table {changes} on commit drop as select * from {images} where {copies} <> 0;
               analyze {images}; analyze {changes}""",
            images=_IMAGES,
            changes=_CHANGES,
            target=target.identifier,
            load=sql.Literal(load),
            content=_CONTENT,
            copies=_COPIES,
            after=_AFTER,
        )
    )


def _refuse_if_not_latest(session: Session, plan: LoadPlan, target: Table) -> None:
    """The rows that the load left must be there still, and no others may have joined them in its region."""
    scopes: list[sql.Composable] = [compose("(t.*)::text in (select {} from {})", _CONTENT, _IMAGES)]
    if plan.target.key:
        scopes.append(among_combinations(session, plan.target.key, _IMAGES))
    if plan.clears_first:
        scopes.append(among_members(plan.clears_first))
    if plan.mode == "replace":
        region = among_members(plan.target.region)
        if derived := derived_columns(plan.target.region):
            region = compose("{} and {}", region, among_combinations(session, derived, _IMAGES))
        scopes.append(region)
    differing = session.value(
        compose(
            """select coalesce(content, {content}) from (select content, count(*) from {} group by 1) now
               full join {} on content = {content} where coalesce(count, 0) <> coalesce({}, 0) limit 1""",
            _contents(target, scopes),
            _IMAGES,
            _AFTER,
            content=_CONTENT,
        )
    )
    if differing:
        raise LoadError(
            f"This load is no longer the latest in its region of {plan.target.table}: the row {differing[:200]} has "
            "been added, changed or removed since. Undo the later load first, or load the period again."
        )


def _put_back(session: Session, plan: LoadPlan, target: Table) -> tuple[int, int]:
    parts = {"target": target.identifier, "changes": _CHANGES, "copies": _COPIES, "content": _CONTENT}
    removed, restored = session.row(
        compose(
            "select sum(greatest(-{copies}, 0))::bigint, sum(greatest({copies}, 0))::bigint from {changes}", **parts
        )
    )
    stored = [name for name, column in target.columns.items() if not column.generated]
    if plan.target.key and plan.mode != "replace" and not plan.clears_first:
        # The load updated these rows, and so does the undo: deleting them would reach the rows that refer to them.
        same_key = each("t.{0} = s.{0}", plan.target.key, " and ")
        fed = sequences(session, target)
        if values := [name for name in stored if name not in plan.target.key and name not in fed]:
            update = "update {target} t set {} from {changes} s where s.{copies} > 0 and {}"
            session.execute(compose(update, each("{0} = s.{0}", values), same_key, **parts))
        done = "delete from {changes} t using {changes} s where s.{copies} > 0 and {}"
        session.execute(compose(done, same_key, **parts))
    session.execute(
        compose(
            """delete from {target} d using (
                   select t.tableoid as relation, t.ctid as place, -s.{copies} as surplus,
                          row_number() over (partition by s.{content}) as copy
                   from {target} t join {changes} s on (t.*)::text = s.{content} and s.{copies} < 0
               ) found where d.tableoid = relation and d.ctid = place and copy <= surplus;
               insert into {target} ({}) overriding system value
               select {} from {changes} s, generate_series(1, s.{copies})""",
            each("{0}", stored),
            each("s.{0}", stored),
            **parts,
        )
    )
    return removed or 0, restored or 0

"""What each export mode does to an existing table. In the SQL, `t` is the target and `s` the staged rows."""

from psycopg import sql

from engine.errors import DataError, LoadError
from engine.outcome import Outcome
from engine.plan import ExportMode, LoadPlan
from engine.postgres.catalog import Table, unique_keys
from engine.postgres.deleting import delete, sparing_dependants
from engine.postgres.folding import COMMA, Rows, comparable, key_text
from engine.postgres.regions import among_keys, any_of, same_key
from engine.postgres.session import Session, compose, each
from engine.regions import region_columns

_SIGNS = {"accumulate": "+", "subtract": "-"}


def apply_mode(plan: LoadPlan, rows: Rows, target: Table, region: sql.Composable) -> Outcome:
    """`rows` has each key once. `region` is the guard's."""
    session = rows.session
    is_screened = target.has_hooks and session.value("select row_security_active(%s::oid)", [target.oid])
    if not is_screened or (plan.mode == "append" and not rows.key):
        return _applied(plan, rows, target, region)
    visible = compose("select count(*) from {}", target.identifier)
    before = session.value(visible)
    outcome = _applied(plan, rows, target, region)
    if session.value(visible) < before - outcome.cleared + outcome.inserted:
        raise LoadError(
            f"A row security policy of {target.name} hides loaded rows from the connection's role, so the next run "
            "would add them again. Let the role select the rows that it inserts."
        )
    return outcome


def _applied(plan: LoadPlan, rows: Rows, target: Table, region: sql.Composable) -> Outcome:
    session = rows.session
    was_empty = is_empty(session, target)
    cleared, keys_are_free = 0, was_empty or not rows.key
    if plan.mode == "replace" and not was_empty:
        cleared = clear(session, plan, target, region, rows.count)
        keys_are_free = keys_are_free or _clears_its_keys(plan)
    if plan.mode == "append" and not keys_are_free:
        _refuse_known_keys(rows, target)
    elif not keys_are_free:
        return _merge(plan.mode, rows, target, cleared)
    inserted = _write(session, target, _insert(plan.mode, rows, target), rows.count)
    return Outcome(rows.count, inserted=inserted, cleared=cleared)


def is_empty(session: Session, table: Table) -> bool:
    return not session.value(compose("select true from {} limit 1", table.identifier))


def clear(session: Session, plan: LoadPlan, target: Table, region: sql.Composable, incoming: int) -> int:
    # DELETE, not TRUNCATE: readers keep seeing the old rows until the commit, and nothing waits for them.
    if not incoming and not plan.target.allow_empty and not is_empty(session, target):
        raise empty_source(plan)
    with sparing_dependants(session, target, "Replace", "Use Merge, or clear those rows first"):
        return delete(session, target, region)


def empty_source(plan: LoadPlan) -> LoadError:
    return LoadError(
        f"The source came back empty, so Replace left {plan.target.table} as it was. "
        "If that is expected, allow an empty source in the integration's target."
    )


def touched(plan: LoadPlan, rows: Rows, target: Table | None, region: sql.Composable) -> sql.Composable:
    """Whether the mode may change or remove the row `t`."""
    if not (target and rows.key) or plan.mode == "append" or (plan.mode == "replace" and _clears_its_keys(plan)):
        return region
    has_key = among_keys(rows.key, rows.table)
    return any_of(target, [region, has_key]) if plan.mode == "replace" else has_key


def _clears_its_keys(plan: LoadPlan) -> bool:
    return set(region_columns(plan.target.region)) <= set(plan.target.key)


def _merge(mode: ExportMode, rows: Rows, target: Table, cleared: int) -> Outcome:
    session = rows.session
    if not any(set(unique) <= set(rows.key) for unique in unique_keys(session, target)):
        _refuse_ambiguous_keys(rows, target)
    changing = [field for field in rows.fields if field.name not in rows.key]
    sent, updated = rows.count, 0
    if changing and mode == "merge":  # most rows are unchanged as a rule, so only one join sees them all
        old, new = (COMMA.join(comparable(field, alias) for field in changing) for alias in "ts")
        differs = "not exists (select from {} t where {} and row({}) is not distinct from row({}))"
        rows = rows.where(compose(differs, target.identifier, same_key(rows.key), old, new))
    if changing:
        added = f"coalesce(t.{{0}}, 0) {_SIGNS.get(mode)} coalesce(s.{{0}}, 0)"
        values = {
            field.name: each(added, [field.name]) for field in changing if mode in _SIGNS and field.name in rows.amounts
        }
        differing = compose(
            "{} s where {} and row({}) is distinct from row({})",
            rows.table,
            same_key(rows.key),
            COMMA.join(comparable(field, "t") for field in changing),
            COMMA.join(values.get(field.name, comparable(field, "s")) for field in changing),
        )
        settings = COMMA.join(each("{0} = ", [f.name]) + values.get(f.name, each("s.{0}", [f.name])) for f in changing)
        update = compose("update {} t set {} from {}", target.identifier, settings, differing)
        updated = _write(session, target, update, _due(rows, target, compose("{} t, {}", target.identifier, differing)))
    inserted = 0
    if updated < rows.count:
        absent = compose(" where not exists (select from {} t where {})", target.identifier, same_key(rows.key))
        due = _due(rows, target, compose("{} s {}", rows.table, absent))
        inserted = _write(session, target, _insert(mode, rows, target) + absent, due)
    return Outcome(sent, inserted=inserted, updated=updated, unchanged=sent - inserted - updated, cleared=cleared)


def _due(rows: Rows, target: Table, relation: sql.Composed) -> int | None:
    """How many rows a statement must write. They are counted only for a table that could leave some out."""
    return rows.session.value(compose("select count(*) from {}", relation)) if target.may_ignore_writes else None


def _write(session: Session, target: Table, statement: sql.Composed, due: int | None) -> int:
    written = session.execute(statement).rowcount
    if due not in (None, written):
        raise LoadError(
            f"The table {target.name} took {written:,} of {due:,} rows. "
            "A trigger, rule or row security policy on it leaves rows out, so they could not be accounted for."
        )
    return written


def _insert(mode: ExportMode, rows: Rows, target: Table) -> sql.Composed:
    values = COMMA.join(
        each("-s.{0}" if mode == "subtract" and name in rows.amounts else "s.{0}", [name]) for name in rows.names
    )
    query = "insert into {} ({}) overriding system value select {} from {} s"
    return compose(query, target.identifier, each("{0}", rows.names), values, rows.table)


def _known_key(rows: Rows, target: Table, rest: sql.Composable) -> str | None:
    query = "select {} from {} t join {} s on {} {} limit 1"
    found = rows.session.execute(
        compose(query, each("t.{0}::text", rows.key), target.identifier, rows.table, same_key(rows.key), rest)
    ).fetchone()
    return key_text(rows.key, found) if found else None


def _refuse_known_keys(rows: Rows, target: Table) -> None:
    if key := _known_key(rows, target, sql.SQL("")):
        raise DataError(f"Append cannot add the key {key}, which {target.name} already has. Use Merge or Replace.")


def _refuse_ambiguous_keys(rows: Rows, target: Table) -> None:
    if key := _known_key(rows, target, compose("group by {} having count(*) > 1", each("t.{0}", rows.key))):
        raise DataError(
            f"The table {target.name} has the key {key} more than once, so each copy would get the new values. "
            "Add columns to the key, or remove the repeated rows."
        )

"""A list of files is one load only if that leaves what one load a file would. Some of this shows only in their rows."""

from collections.abc import Sequence

from psycopg import sql

from engine.errors import LoadError
from engine.layout import LINE
from engine.plan import LoadPlan
from engine.pool.judging import POSITION
from engine.pool.staged_table import StagedTable
from engine.pool.worklist import Worklist
from engine.postgres.session import compose, each

_WITHOUT_ROWS = """
    select position, path from {files} where state = 'read'
    and position in (select position from {files} {others}) order by 1"""
_REPEATED_KEYS = """
    select count(*) > 0, bool_or(lacks_amount), bool_or(is_tied) from (
        select {lacks_amount} as lacks_amount, count(*) > count(distinct s.{line}) as is_tied from {staged} s
        group by {key} having min({position}) < max({position})
    ) repeated"""
_JUDGES_VALUES = """
    select true from pg_constraint c join pg_attribute a on a.attrelid = c.conrelid and a.attnum = any(c.conkey)
    where c.conrelid = %s and c.contype in ('c', 'f', 'p', 'u', 'x') and a.attname <> all(%s) limit 1"""
_ARE_LINKED = "select true from pg_constraint where conrelid = any(%(ids)s::oid[]) and confrelid = any(%(ids)s::oid[])"


def without_rows(work: Worklist, tables: Sequence[StagedTable]) -> dict[int, str]:
    """The loaded files that have no valid row, by position."""
    filled = (compose(" except select {} from {} s", POSITION, work.staging(it.number).table) for it in tables)
    query = work.sql(_WITHOUT_ROWS, others=sql.SQL("").join(filled))
    return dict(work.session.execute(query).fetchall())


def refuse_if_different(plan: LoadPlan, work: Worklist, tables: Sequence[StagedTable]) -> None:
    """Call once the rows of unwanted files are out of staging."""
    doubts = (_doubt_about_rows(plan, work, table) for table in tables)
    if doubt := _doubt_about_files(plan, work, tables) or next(filter(None, doubts), ""):
        raise LoadError(f"One load could leave another result than one for each file, since {doubt}.")


def _doubt_about_files(plan: LoadPlan, work: Worklist, tables: Sequence[StagedTable]) -> str:
    states = {state for (state,) in work.session.execute(work.sql("select distinct state from {files}"))}
    if "read" not in states and (plan.standard or plan.mode == "replace" or not all(it.target for it in tables)):
        return "the first file is rejected"
    if "rejected" in states and not plan.columns:
        return "a file is rejected that may only have other columns than the rest"
    if plan.mode == "replace" and 1 in without_rows(work, tables):
        return "the first file has no rows to replace with"
    if work.session.value(_ARE_LINKED, {"ids": [it.target.oid for it in tables if it.target]}):
        return "a foreign key could find its row in a later file"
    return ""


def _doubt_about_rows(plan: LoadPlan, work: Worklist, table: StagedTable) -> str:
    rows, target, name = table.rows(), table.target, table.plan.target.table
    if plan.mode == "no_export":
        return ""
    later_mode = (plan.pool and plan.pool.later_mode) or plan.mode
    is_adding = later_mode in ("accumulate", "subtract")
    if target and target.has_hooks and not is_adding and plan.standard:
        return f"triggers or rules on {name} would see each earlier row again"
    if not rows.key:
        return ""
    query = compose(
        _REPEATED_KEYS,
        staged=rows.table,
        key=each("s.{0}", rows.key),
        line=sql.Identifier(LINE),
        position=POSITION,
        lacks_amount=sql.SQL("false") + each(" or count(s.{0}) = 0", rows.amounts, ""),
    )
    are_shared, lacks_amount, is_tied = work.session.row(query)
    if not are_shared:
        return ""
    if not (is_adding or plan.standard):
        return "a later file would overwrite a key of an earlier one"
    if is_adding and lacks_amount:
        return "files share a key for which none has an amount"
    if is_tied and rows.others:
        return "rows of one line share a key, and may disagree"
    if target and (target.has_hooks or work.session.value(_JUDGES_VALUES, [target.oid, list(rows.key)])):
        return f"files share a key, and constraints or triggers on {name} would judge each file's result"
    return ""

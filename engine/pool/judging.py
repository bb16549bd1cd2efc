"""Decides which of the staged files are published, and writes that into the ledger.

It happens under the target's lock, so that two runs never load one file. In the SQL, `w` is a file of this load and
`l` an entry of the ledger.
"""

from psycopg import sql

from engine.layout import LINE, LINES_PER_FILE
from engine.outcome import FileCounts
from engine.plan import LoadPlan
from engine.pool.layouts import Layout
from engine.pool.ledger import INSEPARABLE, Ledger
from engine.pool.plans import has_ledger, skips_loaded_files
from engine.pool.worklist import Worklist
from engine.postgres.session import compose

MAX_REASONS = 10
POSITION = compose("s.{} / {}", sql.Identifier(LINE), sql.Literal(LINES_PER_FILE))  # of the staged row's file

_WORDS = {
    "same_as": " is a duplicate: it has the same content as ",
    "on_request": ". It can be loaded on request, on the integration's Files page.",
    "which": " has changed since it was loaded. Is it a correction that replaces its earlier rows, or a new delivery "
    "that adds to them? Answer on the integration's Files page, or set on_changed_file to replace or add.",
    "inseparable": f" has changed since it was loaded, and cannot be replaced: {INSEPARABLE}. If it is a new "
    "delivery, say so on the integration's Files page, or set on_changed_file to add.",
    "overtaken": " was loaded by another run while this one was reading it.",
}
_STANDARD_WORDS = _WORDS | {
    "inseparable": " has changed since it was imported, and cannot be replaced: its rows have been exported, and "
    f"either this run exports nothing, or {INSEPARABLE}. Run with the export mode Replace. If it is a new "
    "delivery, say so on the integration's Files page, or set on_changed_file to add.",
}
_ANSWERED = """
    update {files} w set answer = l.answer from {ledger} l
    where {own} and l.path = w.path and l.digest = w.digest and l.answer is not null"""
_LOADED_MEANWHILE = """
    update {files} w set state = 'skipped', reason = '' from {ledger} l
    where w.state = 'read' and {own} and l.path = w.path and l.digest = w.digest
      and ((l.state = 'loaded' and {skips_loaded}) or (l.state = 'withdrawn' and l.answer is null))"""
_KNOWN_CONTENT = """
    update {files} w set state = 'rejected', question = 'duplicate',
        reason = w.path || {same_as} || l.path || {on_request}
    from {ledger} l
    where w.state = 'read' and w.rows > 0 and w.answer is null
      and {own} and l.digest = w.digest and l.path <> w.path and l.state in ('loaded', 'replaced')"""
_REPEATED_CONTENT = """
    with repeated as (
        select digest, min(position) as first from {files} where state = 'read' and rows > 0
        group by digest having count(*) > 1
    )
    update {files} w set state = 'rejected', question = 'duplicate',
        reason = w.path || {same_as} || o.path || {on_request}
    from repeated r join {files} o on o.position = r.first
    where w.digest = r.digest and w.position > r.first and w.state = 'read' and w.answer is null"""
_CHANGED = """
    with changed as (
        select position, coalesce(nullif(w.answer, 'load'), {on_changed}) as choice,
               bool_and(l.is_separable) as is_separable, max(l.at) > {began} as is_overtaken
        from {files} w join {ledger} l on {own} and l.path = w.path and l.state = 'loaded' and l.rows > 0
        where w.state = 'read' group by 1, 2
    )
    update {files} w set
        state = case when choice is null or not c.is_separable then 'rejected'
                     when is_overtaken then 'waiting' else 'read' end,
        question = case when not c.is_separable then 'added' when choice is null then 'changed' end,
        reason = case when not c.is_separable then path || {inseparable} when choice is null then path || {which}
                      when is_overtaken then path || {overtaken} else reason end,
        replaces = true
    from changed c where c.position = w.position and choice is distinct from 'add'"""
_RECORD = """
    update {ledger} l set stamp = w.stamp from {files} w
    where w.state = 'skipped' and {own} and l.path = w.path and l.digest = w.digest;
    update {ledger} l set state = 'replaced', answer = null, at = now() where {is_replaced};
    delete from {ledger} l using {files} w
    where {own} and l.path = w.path and (l.id = 0 or (w.state = 'read' and (l.id = w.id or l.digest = w.digest)));
    insert into {ledger}
    select {key}, path, case state when 'read' then id else 0 end, digest, stamp, size,
           case state when 'read' then 'loaded' else state end, reason, case state when 'read' then rows else 0 end,
           question, answer, {is_separable}, {load}, clock_timestamp()
    from {files} where state <> 'skipped'"""
_IS_REPLACED = """
    {own} and l.state = 'loaded' and l.is_separable
    and l.path in (select path from {files} where replaces and state = 'read')"""


class Judge:
    def __init__(self, plan: LoadPlan, layout: Layout, work: Worklist) -> None:
        self._plan, self._layout, self._work = plan, layout, work
        self.ledger = Ledger(work.session, layout.ledger) if layout.ledger else None

    def judge(self) -> None:
        plan = self._plan
        if not has_ledger(plan):
            return
        if not self.ledger:  # a preview of the first run
            self._run(_REPEATED_CONTENT)
        elif skips_loaded_files(plan):
            self._run(";".join([_ANSWERED, _LOADED_MEANWHILE, _KNOWN_CONTENT, _CHANGED, _REPEATED_CONTENT]))
        else:
            again = "; update {files} set replaces = true" if plan.mode == "append" and not plan.standard else ""
            self._run(f"{_ANSWERED}; {_LOADED_MEANWHILE}; {_REPEATED_CONTENT}{again}")

    def earlier_paths(self) -> dict[int, str]:
        """By their ids, the files in the ledger whose paths have come again."""
        query = "select l.id, path from {ledger} l join {files} w using (path) where {own} and w.state = 'read'"
        return dict(self._work.session.execute(self._sql(query + " and l.state = 'loaded'")).fetchall())

    def reject(self, position: int, fault: str) -> None:
        """`fault` follows the file's path."""
        query = "update {files} set state = 'rejected', reason = path || {fault} where position = {position}"
        self._work.session.execute(self._work.sql(query, fault=sql.Literal(fault), position=sql.Literal(position)))

    def leave_those_after_a_rejected(self) -> None:
        if self._plan.pool and self._plan.pool.stops_at_rejected:
            query = """update {files} set state = 'waiting', reason = ''
                       where position > (select min(position) from {files} where state = 'rejected')"""
            self._work.session.execute(self._work.sql(query))

    def replaced_ids(self) -> list[int]:
        """Of the earlier files whose rows make way for those of a correction."""
        query = self._work.sql("select true from {files} where replaces and state = 'read' limit 1")
        if not (self.ledger and self._work.session.value(query)):
            return []
        return [
            id_ for (id_,) in self._work.session.execute(self._sql(f"select id from {{ledger}} l where {_IS_REPLACED}"))
        ]

    def path_at(self, position: int) -> str:
        query = self._work.sql("select path from {files} where position = {at}", at=sql.Literal(position))
        return str(self._work.session.value(query))

    def counts(self, unchanged: int) -> tuple[FileCounts, list[str]]:
        """And the first reasons for which rows of loaded files were rejected."""
        work, is_listed = self._work, bool(self._plan.pool and self._plan.pool.listed)
        by_state = work.session.execute(work.sql("select state, count(*) from {files} group by 1"))
        found: dict[str, int] = dict(by_state.fetchall())

        def reasons(state: str, most: int | None) -> dict[str, str]:
            query = (
                "select path, reason from {files} where state = {state} and reason <> '' order by position limit {most}"
            )
            listed = work.session.execute(work.sql(query, state=sql.Literal(state), most=sql.Literal(most)))
            return dict(listed.fetchall())

        waiting = found.get("waiting", 0)
        counts = FileCounts(
            *(found.get("read", 0), found.get("rejected", 0), unchanged + found.get("skipped", 0) + waiting, waiting),
            reasons("rejected", None if is_listed else MAX_REASONS),
            has_ledger(self._plan),
        )
        return counts, list(reasons("read", 3).values())

    def record(self) -> None:
        if self.ledger:
            self._run(_RECORD.replace("{is_replaced}", _IS_REPLACED))

    def _run(self, template: str) -> None:
        self._work.session.without_nested_loops(self._sql(template))

    def _sql(self, template: str) -> sql.Composed:
        assert self._plan.pool
        has_ids = all(table.has_file_id for table in self._layout.tables)
        is_separable = self._plan.mode in ("accumulate", "subtract") or has_ids
        return (self.ledger.sql if self.ledger else compose)(
            template,
            files=self._work.files,
            on_changed=sql.Literal(self._plan.pool.on_changed_file),
            skips_loaded=sql.Literal(skips_loaded_files(self._plan)),
            began=sql.Literal(self._layout.began_at),
            load=sql.Literal(self._work.fence.claim.load),
            is_separable=sql.Literal(is_separable and not self._plan.standard),  # there, each load finds out anew
            **{
                name: sql.Literal(words) for name, words in (_STANDARD_WORDS if self._plan.standard else _WORDS).items()
            },
        )

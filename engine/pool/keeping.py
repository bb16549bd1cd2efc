"""A pool in Standard mode, whose files are one import for the run's point of view.

Each such load writes a ledger of its own, under its key, starting from a copy of the one that its periods had. The
periods' versions name their ledger, so whatever replaces or undoes their rows does the same to it.
"""

from uuid import UUID

from msgspec import structs
from psycopg import sql

from engine.errors import LoadError, StartOverError
from engine.kept import versions
from engine.kept.files import POSITION, FileKey
from engine.kept.imports import expired, has_kept_rows
from engine.kept.versions import PooledImport
from engine.plan import LoadPlan
from engine.pool.judging import Judge
from engine.pool.layouts import Layout
from engine.pool.ledger import INSEPARABLE, Ledger, find_ledger
from engine.pool.plans import has_file_id, skips_loaded_files
from engine.pool.sent_files import SentFiles
from engine.pool.targets import Replaced
from engine.pool.worklist import Worklist
from engine.postgres.catalog import Table
from engine.postgres.fence import Fence

_NOT_IN_ALL = """
    select path, state from {schema}.files where ledger = any({ledgers}::uuid[])
        and ((state = 'loaded' and {is_appended}) or (state = 'withdrawn' and answer is null))
    group by path, digest, state having count(distinct ledger) < {count} order by path limit 1"""
_COPY = """
    insert into {ledger}
    select distinct on (path, id) {key}, path, id, digest, stamp, size, state, reason, rows, question, answer,
           false, load, at
    from {ledger} where ledger = any({earlier}::uuid[]) and ({is_appended} or answer is not null or state = 'withdrawn')
    order by path, id, answer is null, at desc"""
_HELD_ROWS = """
    select l.id, k.load, k.period, f.load, f.position, bool_or({was_sent}) from {ledger} l
    join {schema}.kept_files f using (load, path)
    join {schema}.kept_rows k on k.origin = f.load and {position} = f.position
    where {own} and l.id = any({ids}::bigint[]) and {held} group by 1, 2, 3, 4, 5"""
_UNWANTED = """
    delete from {schema}.kept_rows k using {files} w where k.load = {key} and w.position = {position}
        and w.state <> 'read' and not (w.state = 'rejected' and k.status = 'invalid');
    update {schema}.kept_rows k set period = null from {files} w
    where k.load = {key} and w.position = {position} and w.state = 'rejected'"""


def held_ledger(fence: Fence, plan: LoadPlan) -> UUID | None:
    """The one that says which files to skip."""
    return next(iter(_held_ledgers(fence, plan)), None)


def _held_ledgers(fence: Fence, plan: LoadPlan) -> list[UUID]:
    if not has_kept_rows(fence.session, fence.schema):
        return []
    holdings = versions.held(fence.session, fence.schema, plan)
    of_periods = dict.fromkeys(map(versions.ledger_of, holdings.values()))
    ledgers = [key for key in of_periods if key]
    if len(of_periods) > 1:
        values = {"ledgers": ledgers, "count": len(of_periods), "is_appended": skips_loaded_files(plan)}
        query = fence.sql(_NOT_IN_ALL, **{name: sql.Literal(value) for name, value in values.items()})
        path, state = fence.session.execute(query).fetchone() or ("", "")
        if state == "withdrawn":
            raise LoadError(
                f"{path} has been withdrawn from only some of the periods {', '.join(holdings)}. Run one period at a "
                "time, or choose Load again on the integration's Files page."
            )
        if path:
            raise LoadError(
                f"{path} has been imported for only some of the periods {', '.join(holdings)}, so Append can neither "
                "skip it nor read it. Run one period at a time, or use the import mode Replace."
            )
    return ledgers


def drop_unwanted_rows(work: Worklist) -> None:
    """Before kept rows are sent. A rejected file's bad rows stay for the workbench, but no period holds them."""
    if work.session.value(work.sql("select true from {files} where state <> 'read' limit 1")):
        work.session.execute(work.fence.sql(_UNWANTED, files=work.files, position=POSITION))


class Keeping:
    """Lives in the transaction that publishes, or in a preview's."""

    def __init__(self, plan: LoadPlan, layout: Layout, work: Worklist, target: Table | None) -> None:
        self._plan, self._work, self._target = plan, work, target
        self._fence = fence = Fence(work.session, work.fence.claim)  # a preview's own is for temporary tables
        self._ledger, self._is_appended = Ledger(work.session, fence.claim.load), skips_loaded_files(plan)
        self._earlier = _held_ledgers(fence, plan)
        if self._is_appended and layout.ledger != next(iter(self._earlier), None):
            raise StartOverError("Another load changed the kept rows while this one was reading its files.")
        self.layout = structs.replace(layout, ledger=self._ledger.key)
        self._places: list[tuple[int, tuple[UUID, str], FileKey]] = []  # of the rows of files that have come again
        self._paths: dict[int, str] = {}  # of those files
        self._in_target: dict[str, list[int]] = {}  # the ids of those among them that can be taken out of the target
        self._book = find_ledger(work.session, plan, target)  # with the shares and seals
        if self._book:
            self._book.undoable_load = fence.claim.load

    def begin_ledger(self, judge: Judge) -> None:
        """Before the files are judged. Replace takes over only the administrator's answers and withdrawals."""
        earlier, is_appended = sql.Literal(self._earlier), sql.Literal(self._is_appended)
        self._work.session.execute(self._ledger.sql(_COPY, earlier=earlier, is_appended=is_appended))
        self._paths = judge.earlier_paths() if self._is_appended else {}
        if self._paths:
            self._find_in_target()
            self._find_rows(list(self._paths))

    def imported(self, judge: Judge) -> PooledImport:
        """Once the files have been judged."""
        replaced = set(judge.replaced_ids())
        corrected: dict[tuple[UUID, str], list[FileKey]] = {}
        for id_, part, file in self._places:
            if id_ in replaced:
                corrected.setdefault(part, []).append(file)
        return PooledImport(bool(judge.counts(0)[0].loaded), corrected)

    def replaced(self, judge: Judge) -> Replaced | None:
        paths = {self._paths[id_] for id_ in judge.replaced_ids()}
        ids = [id_ for path in paths for id_ in self._in_target.get(path, ())]
        return Replaced(self._book, ids) if self._book and ids else None

    def left_in_target(self, judge: Judge) -> tuple[str, ...]:
        """A warning about corrections whose earlier rows Merge can only overwrite."""
        paths = sorted({self._paths[id_] for id_ in judge.replaced_ids()} - self._in_target.keys())
        if not (paths and self._target and self._plan.mode == "merge"):
            return ()
        return (f"Keys that only the earlier content of {paths[0]} had stay in {self._target.name}: {INSEPARABLE}.",)

    def end_ledger(self, judge: Judge) -> None:
        """Before kept rows are sent, since it says which file each is of."""
        judge.record()
        if not self._is_appended:
            query = "delete from {ledger} l where {own} and load <> {key} and state <> 'withdrawn'"
            self._work.session.execute(self._ledger.sql(query))

    def _find_in_target(self) -> None:
        fence, plan, target = self._fence, self._plan, self._target
        if not (self._book and target and has_file_id(target)) or plan.mode == "no_export":
            return
        sent, holdings = SentFiles(fence, plan, self._book, target), versions.held(fence.session, fence.schema, plan)
        sent.adopt(holdings)
        found = sent.ids_of(holdings, set(self._paths.values()))
        changed = set(sent.shares.give_up_changed([id_ for ids in found.values() for id_ in ids]))
        self._in_target = {path: ids for path, ids in found.items() if changed.isdisjoint(ids)}

    def _find_rows(self, ids: list[int]) -> None:
        """Sent rows that cannot be taken out of the target are corrected only by an export that overwrites them."""
        fence, session = self._fence, self._work.session
        parts = versions.held_parts(fence, self._plan)
        query = self._ledger.sql(
            _HELD_ROWS,
            position=POSITION,
            ids=sql.Literal(ids),
            held=versions.among(parts),
            was_sent=versions.was_sent(parts),
        )
        found = session.execute(query).fetchall()
        self._places = [(id_, (load, period), (origin, at)) for id_, load, period, origin, at, _ in found]
        if self._plan.mode not in ("merge", "replace"):
            is_unknown = expired(session, fence.schema, {part.load for part in parts})
            ids = [] if is_unknown else list(set(ids) - {id_ for id_, *_, was_sent in found if was_sent})
            ids += [id_ for id_, path in self._paths.items() if path in self._in_target]
        separable = "update {ledger} l set is_separable = true where {own} and id = any({ids}::bigint[])"
        session.execute(self._ledger.sql(separable, ids=sql.Literal(ids)))

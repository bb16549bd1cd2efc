"""Takes one file out of its tables. It stays in the ledger, so that the next run does not load it again."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID, uuid5

from msgspec import structs
from psycopg import sql

from engine.errors import LoadError
from engine.kept import versions
from engine.kept.files import FileKey, is_from
from engine.kept.versions import Holdings, ledger_of, point_of_view
from engine.locking import refuse_locked_pov
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.pool.browsing import LedgerFile, find_file, is_file
from engine.pool.ledger import INSEPARABLE, Ledger, find_ledger, open_ledger
from engine.pool.plans import has_file_id
from engine.pool.sent_files import SentFiles
from engine.pool.targets import lock_tables, remove_rows, shares_in
from engine.postgres.catalog import Table
from engine.postgres.fence import Fence
from engine.postgres.publishing import Note
from engine.tally import counted

_WITHDRAW = """
    update {ledger} l set state = 'withdrawn', answer = null, reason = '', at = now(), load = {load}
    where {own} and state = 'loaded' and {file}"""
_COPY = """
    insert into {ledger} select {key}, path, id, digest, stamp, size, state, reason, rows, question, answer,
           is_separable, load, at
    from {ledger} where ledger = {earlier}"""
_KEPT_AS = """
    select f.load, f.position from {ledger} l join {schema}.kept_files f using (load, path)
    where {own} and state = 'loaded' and {file}"""


@dataclass(frozen=True)
class HeldFile:
    """A file in Standard mode, with the periods that imported it together and still hold it."""

    file: LedgerFile
    plan: LoadPlan  # for just those periods
    holdings: Holdings

    def as_sent(self, fence: Fence, target: Table | None) -> tuple[SentFiles, list[int]]:
        """With the ids that its rows have in the target."""
        session, plan = fence.session, self.plan
        ledger = find_ledger(session, plan, target) or open_ledger(session, plan, target)
        sent = SentFiles(fence, plan, ledger, target)
        sent.adopt(self.holdings)
        return sent, sent.ids_of(self.holdings, [self.file.path], self.file.digest)[self.file.path]


def withdraw(fence: Fence, plan: LoadPlan, path: str, id_: int, note: Note) -> Outcome:
    """Call in a transaction. In Standard mode the plan has every period that may hold the file."""
    outcome = (_from_periods if plan.standard else _from_tables)(fence, plan, path, id_, note)
    return structs.replace(
        outcome, summary=outcome.summary or f"Withdrew {path}, and removed {counted(outcome.cleared)}."
    )


def held_file(fence: Fence, plan: LoadPlan, path: str, id_: int) -> HeldFile:
    session, pov = fence.session, point_of_view(plan)
    query = "select ledger from {schema}.files where {file} and state = 'loaded'"
    ledgers = {key for (key,) in session.execute(fence.sql(query, file=is_file(path, id_)))}
    holdings = {name: it for name, it in versions.held(session, fence.schema, plan).items() if ledger_of(it) in ledgers}
    key = ledger_of(next(iter(holdings.values()), ()))
    file = find_file(Ledger(session, key) if key else None, path, id_)
    periods = tuple(period for period in pov.periods if period.name in holdings)
    return HeldFile(file, structs.replace(plan, pov=structs.replace(pov, periods=periods)), holdings)


def _from_tables(fence: Fence, plan: LoadPlan, path: str, id_: int, note: Note) -> Outcome:
    session = fence.session
    targets = lock_tables(session, plan, note)
    file = find_file(ledger := find_ledger(session, plan, targets[0]), path, id_)
    if not (ledger and file.can_withdraw):
        raise _refusal(path, INSEPARABLE if file.state == "loaded" else "it is not loaded")
    if any(shares.give_up_changed([id_]) for shares in shares_in(ledger, plan, targets)):
        raise _refusal(path, "something else has changed its rows since they were loaded")
    outcome = remove_rows(fence, plan, ledger, targets, [id_])
    session.execute(ledger.sql(_WITHDRAW, load=sql.Literal(fence.claim.load), file=is_file(path, id_)))
    return outcome


def _from_periods(fence: Fence, plan: LoadPlan, path: str, id_: int, note: Note) -> Outcome:
    session = fence.session
    [target] = lock_tables(session, plan, note)
    held = held_file(fence, plan, path, id_)
    refuse_locked_pov(plan := held.plan)
    sent, ids = held.as_sent(fence, target)
    if target and sent.shares.give_up_changed(ids):
        remedy = "Take it out of the inbox, and run with Replace as the import and the export mode"
        raise _refusal(path, f"{INSEPARABLE}. {remedy}")
    outcome = remove_rows(fence, plan, sent.ledger, [target], ids) if target and has_file_id(target) else Outcome()
    kept = _stop_holding(fence, held)
    summary = (
        f"Withdrew {path} from {', '.join(held.holdings)}: {counted(kept, 'kept row')}, "
        f"and {counted(outcome.cleared)} of {plan.target.table}."
    )
    return structs.replace(outcome, summary=summary)


def _stop_holding(fence: Fence, held: HeldFile) -> int:
    """Gives the periods a version without the file, behind which no undo goes. Returns how many kept rows went."""
    session, file, after, count = fence.session, held.file, {}, 0
    content = fence.sql("path = {path} and digest = {it}", path=sql.Literal(file.path), it=sql.Literal(file.digest))
    copies: dict[UUID | None, tuple[UUID, Sequence[FileKey]]] = {}
    for earlier in {ledger_of(parts) for parts in held.holdings.values()}:
        ledger = Ledger(session, uuid5(fence.claim.load, str(earlier)))
        session.execute(ledger.sql(_COPY, earlier=sql.Literal(earlier)))
        copies[earlier] = ledger.key, session.execute(ledger.sql(_KEPT_AS, file=content)).fetchall()
        session.execute(ledger.sql(_WITHDRAW, load=sql.Literal(fence.claim.load), file=content))
    for period, parts in held.holdings.items():
        key, files = copies[ledger_of(parts)]
        if files:
            query = "delete from {schema}.kept_rows k where {held} and {theirs}"
            count += session.execute(fence.sql(query, held=versions.among(parts), theirs=is_from(files))).rowcount
        after[period] = [structs.replace(part, ledger=key) for part in parts]
    versions.record(fence, held.plan, after)
    return count


def _refusal(path: str, reason: str) -> LoadError:
    return LoadError(f"{path} cannot be withdrawn: {reason}.")

"""A ledger as the administrator sees it, and the answers that they can give about its files."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from psycopg import sql
from psycopg.rows import class_row

from engine.errors import LoadError
from engine.layout import FILE_ID
from engine.plan import LoadPlan
from engine.pool.ledger import Ledger, find_ledger
from engine.pool.plans import has_file_id
from engine.pool.targets import lock_tables
from engine.postgres.catalog import Table
from engine.postgres.modes import is_empty
from engine.postgres.session import Session, compose

Answer = Literal["replace", "add", "load"]
ANSWERS: dict[str, tuple[Answer, ...]] = {  # by question
    "changed": ("replace", "add"),
    "added": ("add",),
    "duplicate": ("load",),
    "withdrawn": ("load",),
}
_COLUMNS = "path, id, digest, size, state, reason, rows, question, answer, is_separable, load, at"
_MOVED_ON = "The ledger has changed since this page was shown. Look at the file again."


@dataclass(frozen=True)
class LedgerFile:
    path: str
    id: int  # 0 for one that is not loaded
    digest: str
    size: int
    state: str
    reason: str
    rows: int
    question: str | None
    answer: Answer | None
    is_separable: bool
    load: UUID
    at: datetime

    @property
    def answers(self) -> tuple[Answer, ...]:
        return ANSWERS.get(self.question or self.state, ())

    @property
    def short_reason(self) -> str:
        """For a list that shows the path and the answers beside it."""
        reason = re.sub(r" (It can be loaded on request|Answer on the|If it is a new delivery).*", "", self.reason)
        return re.sub(rf"^{re.escape(self.path)}(, l| )", lambda found: "It " if found[1] == " " else "L", reason)

    @property
    def can_withdraw(self) -> bool:
        return self.state == "loaded" and self.is_separable


def counts_by_state(ledger: Ledger, search: str) -> dict[str, int]:
    query = ledger.sql(
        "select state, count(*) from {ledger} l where {own} and {found} group by 1", found=_found(search)
    )
    return dict(ledger.session.execute(query).fetchall())


def listed_files(ledger: Ledger, search: str, state: str, offset: int, limit: int) -> list[LedgerFile]:
    """Those that need attention come first, and then the latest."""
    wanted = compose("{} and {} in ('', state)", _found(search), sql.Literal(state))
    rest = compose("order by id <> 0, at desc, path, id offset {} limit {}", sql.Literal(offset), sql.Literal(limit))
    return _files(ledger, compose("{} {}", wanted, rest))


def find_file(ledger: Ledger | None, path: str, id_: int) -> LedgerFile:
    if not (found := ledger and _files(ledger, is_file(path, id_))):
        raise LoadError(_MOVED_ON)
    return found[0]


def answer(ledger: Ledger, file: LedgerFile, digest: str, choice: Answer | None) -> None:
    """It holds for the content that the administrator was asked about, and for no later one."""
    query = "update {ledger} l set answer = {choice} where {own} and {file} and digest = {digest} and state = {state}"
    values = {"choice": choice, "digest": digest, "state": file.state}
    statement = ledger.sql(query, file=is_file(file.path, file.id), **{k: sql.Literal(v) for k, v in values.items()})
    if not file.answers or choice not in (*file.answers, None) or not ledger.session.execute(statement).rowcount:
        raise LoadError(_MOVED_ON)


def drop_rejected(ledger: Ledger, file: LedgerFile) -> None:
    query = "delete from {ledger} l where {own} and {file} and state = 'rejected'"
    ledger.session.execute(ledger.sql(query, file=is_file(file.path, file.id)))


def forget_missing(session: Session, plan: LoadPlan) -> int:
    """Lets the next run load again the files of which no row is left. Returns how many they are."""
    with session.transaction():
        session.execute("set local lock_timeout = '5s'")
        targets = lock_tables(session, plan, lambda _: None)
        if not (ledger := find_ledger(session, plan, targets[0])):
            return 0
        query = """update {ledger} l set state = 'cleared', answer = null, at = now()
                   where {own} and state = 'loaded' and rows > 0 and {is_missing}"""
        is_missing = sql.SQL(" and ").join(_has_no_rows(ledger, target) for target in targets)
        return ledger.run(ledger.sql(query, is_missing=is_missing)).rowcount


def _has_no_rows(ledger: Ledger, target: Table | None) -> sql.Composable:
    """Whether it is certain that the table holds nothing of the file `l`."""
    if not target or is_empty(ledger.session, target):
        return sql.Literal(True)
    if not has_file_id(target):
        return sql.Literal(False)
    query = "l.is_separable and {} and not exists (select from {} t where t.{} = l.id)"
    return compose(query, ledger.has_no_share, target.identifier, sql.Identifier(FILE_ID))


def _files(ledger: Ledger, condition: sql.Composable) -> list[LedgerFile]:
    query = ledger.sql(f"select {_COLUMNS} from {{ledger}} l where {{own}} and {{condition}}", condition=condition)
    return ledger.session.cursor(row_factory=class_row(LedgerFile)).execute(query).fetchall()


def is_file(path: str, id_: int) -> sql.Composed:
    return compose("path = {} and id = {}", sql.Literal(path), sql.Literal(id_))


def _found(search: str) -> sql.Composable:
    """By a part of its path or reason, or by its id."""
    if not search:
        return sql.Literal(True)
    query = """(strpos(lower(path collate "default"), lower({0})) > 0 or strpos(lower(reason), lower({0})) > 0
                or id::text = {0})"""
    return compose(query, sql.Literal(search))

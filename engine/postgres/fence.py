"""The target's own record of each load: which attempts may still write, and whether it has been published.

The lease is in the console's database but the commit is here, so here is where a late writer must be stopped.
The tables are in a schema that belongs to the connection's role, so that roles need no rights on each other's.
"""

from dataclasses import dataclass
from hashlib import sha256
from uuid import UUID

import msgspec
import psycopg
from psycopg import sql

from engine.errors import FencedError, LoadError
from engine.kept import tables as kept
from engine.layout import MAX_NAME_BYTES
from engine.outcome import Outcome
from engine.postgres import records
from engine.postgres.catalog import OWN_SCHEMA_PREFIX
from engine.postgres.session import Session, compose

_TABLES = """
    create table if not exists {schema}.loads (
        key uuid primary key, epoch integer not null, provenance jsonb, published_at timestamptz, outcome jsonb,
        partial jsonb
    );
    create table if not exists {schema}.parts (
        load uuid, child text, checksum text not null, marker jsonb not null, primary key (load, child)
    );
    create table if not exists {schema}.receipts (
        load uuid, child text, batch integer not null, tally jsonb not null, primary key (load, child)
    )
"""


@dataclass(frozen=True)
class Claim:
    """Who is writing: one attempt at one task, in one epoch of one load."""

    load: UUID
    epoch: int
    task: int = 0
    attempt: int = 0

    @property
    def label(self) -> str:
        """The application_name of its sessions. Labels of one load sort by age, and fit in 63 bytes."""
        return f"splitdeck {self.load.hex} {self.epoch:05x} {self.task % 2**40:010x} {self.attempt:03x}"


def end_earlier_sessions(session: Session, claim: Claim) -> None:
    """Ends the sessions of earlier epochs, and of earlier attempts at this task, since they may hold locks."""
    _, load, epoch, task, _ = claim.label.split()
    session.execute(
        """
        select pg_terminate_backend(pid) from (select pid, application_name collate "C" as label from pg_stat_activity
                                               where usename = session_user) sessions
        where starts_with(label, %(load)s) and label < %(own)s and (label < %(epoch)s or starts_with(label, %(task)s))
        """,
        {
            "load": f"splitdeck {load}",
            "epoch": f"splitdeck {load} {epoch}",
            "task": f"splitdeck {load} {epoch} {task}",
            "own": claim.label,
        },
    )


def own_schema(session: Session) -> str:
    return schema_of_role(session.info.user)


def schema_of_role(role: str) -> str:
    name = OWN_SCHEMA_PREFIX + role
    return name if len(name.encode()) <= MAX_NAME_BYTES else OWN_SCHEMA_PREFIX + sha256(name.encode()).hexdigest()[:16]


class Fence:
    def __init__(self, session: Session, claim: Claim) -> None:
        self.session, self.claim = session, claim
        self.schema = own_schema(session)

    def sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        """SQL in which {schema} and {key} are this load's."""
        return compose(template, schema=sql.Identifier(self.schema), key=sql.Literal(self.claim.load), **parts)

    def move(self) -> Outcome | None:
        """Shuts out every earlier epoch. Returns the outcome if one of them had already published."""
        if self.claim.epoch > 1:
            end_earlier_sessions(self.session, self.claim)
        upsert = self.sql(
            """
            insert into {schema}.loads as fence (key, epoch) values ({key}, {epoch})
            on conflict (key) do update set epoch = greatest(fence.epoch, excluded.epoch) returning epoch, outcome
            """,
            epoch=sql.Literal(self.claim.epoch),
        )
        try:
            return self._judged(*self.session.row(upsert))
        except psycopg.errors.UndefinedTable:
            self._create_tables()
            return self._judged(*self.session.row(upsert))

    def hold(self, exclusively: bool = False) -> Outcome | None:
        """Keeps the fence from moving until the transaction ends. Returns the outcome if the load is published."""
        lock = sql.SQL("update" if exclusively else "share")
        return self._judged(
            *self.session.row(
                self.sql("select epoch, outcome from {schema}.loads where key = {key} for {lock}", lock=lock)
            )
        )

    def hold_unpublished(self, exclusively: bool = False) -> None:
        if self.hold(exclusively):
            raise FencedError("The load has been published by another attempt.")

    def mark_published(self, outcome: Outcome) -> None:
        stored = sql.Literal(msgspec.json.encode(outcome).decode())
        self.session.execute(
            self.sql(
                "update {schema}.loads set published_at = now(), outcome = {stored} where key = {key}", stored=stored
            )
        )

    def _judged(self, epoch: int, outcome: object) -> Outcome | None:
        if outcome:
            return msgspec.convert(outcome, Outcome)
        if epoch != self.claim.epoch:
            raise FencedError("The load was cancelled, or taken over by a later attempt.")
        return None

    def _create_tables(self) -> None:
        with self.session.transaction():
            ensure_own_schema(self.session)
            self.session.execute(self.sql(f"{_TABLES}; {kept.TABLES}"))
            self.session.execute(self.sql(records.TABLES))


def ensure_own_schema(session: Session) -> None:
    """Call in a transaction. Until that ends, no one else makes tables there this way."""
    schema, role = own_schema(session), session.info.user
    try:
        ensure_schema(session, schema)
    except psycopg.errors.InsufficientPrivilege:
        raise LoadError(
            f'Splitdeck stages rows in a schema of its own, and the role {role} may not create it in "'
            f"{session.name}\". Ask the database's owner to run: "
            + compose("create schema {} authorization {}", sql.Identifier(schema), sql.Identifier(role)).as_string()
        ) from None


def ensure_schema(session: Session, schema: str) -> None:
    # IF NOT EXISTS neither waits for a concurrent creator nor works without the right to create schemas.
    session.execute("select pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"splitdeck schema {schema}"])
    if not session.value("select true from pg_namespace where nspname = %s", [schema]):
        session.execute(compose("create schema {}", sql.Identifier(schema)))

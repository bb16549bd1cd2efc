"""The ledger of an integration's files, by path and content. It is in the target, and changes with the target's rows.

A file's state is `loaded`, `replaced` by a correction, `withdrawn`, `cleared` by a Replace, or, with the id 0,
`rejected` or `waiting`. `is_separable` says that its rows can be taken out again: each has its id or its share.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from psycopg import Cursor, sql
from psycopg.sql import Composed

from engine.plan import LoadPlan
from engine.postgres.catalog import Table, has_table, split_name
from engine.postgres.fence import ensure_schema, own_schema
from engine.postgres.session import Session, compose

INSEPARABLE = (
    "something else has changed its rows since, or they were loaded without its id or without a record of what they "
    "overwrote, as before version 0.3.0"
)

_TABLES = """
    create table if not exists {schema}.file_ledgers (
        identity text, target text, relation regclass, integration text not null, key uuid not null,
        primary key (identity, target)
    );
    create table if not exists {schema}.files (
        ledger uuid, path text collate "C", id bigint, digest text collate "C" not null, stamp text not null,
        size bigint not null, state text not null, reason text not null, rows bigint not null, question text,
        answer text, is_separable boolean not null, load uuid not null, at timestamptz not null,
        primary key (path, id, ledger)
    );
    create table if not exists {schema}.file_shares (
        ledger uuid, target integer, file bigint, turn bigint generated always as identity,
        key jsonb not null, amounts jsonb not null, others jsonb not null, primary key (ledger, target, file, turn)
    );
    alter table {schema}.file_shares add if not exists overwrites boolean not null default false,
        add if not exists hidden integer, add if not exists load uuid;
    create table if not exists {schema}.file_undo (
        ledger uuid not null, load uuid, relation text, turn bigint, file bigint not null, content jsonb not null,
        spoiled_by uuid, primary key (load, relation, turn)
    );
    create table if not exists {schema}.sent_files (
        ledger uuid, target integer, file bigint, turn bigint generated always as identity, load uuid,
        columns text[] not null default '{{}}', shape text not null default '', checksum numeric default 0,
        pov text, pov_key text, path text collate "C", digest text collate "C", primary key (ledger, target, file)
    )
"""
_RELATIONS = {"ledger": "files", "shares": "file_shares", "seals": "sent_files", "undo": "file_undo"}
# An integration that has been deleted and defined again, or a table that has been renamed, keeps its ledger.
_FIND = """
    select key, (identity, target, integration, relation) is not distinct from ({identity}, {target}, {name}, {oid})
    from {schema}.file_ledgers
    where (identity = {identity} or integration = {name}) and (target = {target} or relation = {oid})
    order by identity = {identity} desc, target = {target} desc limit 1
"""


@dataclass(slots=True)
class Known:
    """The contents under one path that are not to be loaded again."""

    digests: set[str] = field(default_factory=set)
    stamps: dict[str, str] = field(default_factory=dict)  # with their digests


class Ledger:
    def __init__(self, session: Session, key: UUID, undoable_load: UUID | None = None) -> None:
        """`undoable_load` is the Standard load that is changing its shares and seals."""
        self.session, self.key, self.undoable_load = session, key, undoable_load

    def sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        """SQL in which {ledger} is the table, and {own} says that its row `l` is this ledger's."""
        schema, key = own_schema(self.session), sql.Literal(self.key)
        names: dict[str, sql.Composable] = {name: sql.Identifier(schema, it) for name, it in _RELATIONS.items()}
        names |= {"schema": sql.Identifier(schema), "undoable": compose("{}::uuid", sql.Literal(self.undoable_load))}
        return compose(template, own=compose("l.ledger = {}", key), key=key, **names | parts)

    def run(self, statement: Composed) -> Cursor[Any]:
        return self.session.without_nested_loops(statement)

    def make_inseparable(self, ids: Sequence[int]) -> None:
        if ids:
            query = "update {ledger} l set is_separable = false where {own} and id in (select unnest({ids}::bigint[]))"
            self.run(self.sql(query, ids=sql.Literal(list(ids))))

    @property
    def has_no_share(self) -> Composed:
        """Whether all rows of the file `l` carry its id, if it is separable."""
        return self.sql("l.id not in (select distinct file from {shares} where ledger = {key})")

    def known(self, paths: Sequence[str], states: Sequence[str]) -> dict[str, Known]:
        query = """select path, digest, stamp from {ledger} l
                   where path = any(%b) and {own} and state = any(%s) and (state = 'loaded' or answer is null)"""
        found: dict[str, Known] = {}
        for path, digest, stamp in self.session.execute(self.sql(query), [list(paths), list(states)]).fetchall():
            known = found.setdefault(path, Known())
            known.digests.add(digest)
            known.stamps[stamp] = digest
        return found

    def forget_if_dropped(self, plan: LoadPlan) -> bool:
        """One statement sees the table and the files that were published with it, or neither."""
        schema, table = _qualified(self.session, plan)
        query = """delete from {ledger} l where {own} and not exists (
                       select from pg_class join pg_namespace n on n.oid = relnamespace
                       where nspname = {schema} and relname = {table})"""
        return self.session.execute(self.sql(query, schema=sql.Literal(schema), table=sql.Literal(table))).rowcount > 0


def find_ledger(session: Session, plan: LoadPlan, target: Table | None) -> Ledger | None:
    if not has_table(session, own_schema(session), "files"):
        return None
    add_missing_tables(session)
    found = session.execute(compose(_FIND, **_names(session, plan, target))).fetchone()
    return Ledger(session, found[0]) if found else None


def open_ledger(session: Session, plan: LoadPlan, target: Table | None) -> Ledger:
    """Call in a transaction."""
    ensure_schema(session, own_schema(session))  # whose lock lets one load at a time through here
    names = _names(session, plan, target)
    add_missing_tables(session)
    key, is_current = session.execute(compose(_FIND, **names)).fetchone() or (uuid4(), False)
    ledger = Ledger(session, key)
    if not is_current:
        note_target(ledger, plan, target)
    return ledger


def note_target(ledger: Ledger, plan: LoadPlan, target: Table | None) -> None:
    query = """insert into {schema}.file_ledgers values ({identity}, {target}, {oid}, {name}, {key})
               on conflict (identity, target) do update set relation = {oid}, integration = {name}"""
    ledger.session.execute(ledger.sql(query, **_names(ledger.session, plan, target)))


def add_missing_tables(session: Session) -> None:
    if not has_table(session, own_schema(session), "sent_files"):  # the last of them
        with session.transaction():
            ensure_schema(session, own_schema(session))
            session.execute(compose(_TABLES, schema=sql.Identifier(own_schema(session))))


def is_of(ids: Sequence[int]) -> Composed:
    """A condition on the share or seal `h`."""
    return compose("(h.file in (select unnest({}::bigint[])))", sql.Literal(list(ids)))


def _names(session: Session, plan: LoadPlan, target: Table | None) -> dict[str, sql.Composable]:
    name = (target.schema, target.name) if target else _qualified(session, plan)
    return {
        "schema": sql.Identifier(own_schema(session)),
        "identity": compose("{}::text", sql.Literal(plan.identity)),
        "name": compose("{}::text", sql.Literal(plan.name)),
        "target": compose("{}::text", sql.Literal(".".join(name))),
        "oid": compose("{}::oid::regclass", sql.Literal(target and target.oid)),
    }


def _qualified(session: Session, plan: LoadPlan) -> tuple[str, str]:
    schema, table = split_name(plan.target.table)
    return schema or session.value("select current_schema()") or "", table

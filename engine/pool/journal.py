"""What a Standard load has done to shares and seals, so that its undo can put them back with the target's rows.

Each share and seal names the load that made it, and `file_undo` has those that a load has changed, as they were. In the
SQL, `h` is a share or a seal.
"""

from collections.abc import Sequence
from uuid import UUID

from psycopg import sql

from engine.errors import LoadError
from engine.pool.ledger import Ledger
from engine.postgres.session import compose

_RELATIONS = ("shares", "seals")
_SAVE = """
    insert into {undo} select {key}, {load}, {name}, turn, file, to_jsonb(h.*) from {relation} h
    where h.ledger = {key} and h.load is distinct from {load} and {where} on conflict do nothing"""
_PUT_BACK = """
    delete from {relation} where ledger = {key} and load = {load};
    delete from {relation} where ledger = {key} and turn in (select turn from {undo} u where {saved});
    insert into {relation} overriding system value
    select h.* from {undo} u, jsonb_populate_record(null::{relation}, content) h where {saved}"""
_SETTLED = """
    delete from {undo} u where ledger = {key} and load <> {load} and not exists (
        select from {schema}.imports i where i.load = u.load and undoable_columns is not null)"""


def save(ledger: Ledger, relation: str, where: sql.Composable) -> None:
    """Before these are changed or deleted."""
    if ledger.undoable_load:
        ledger.run(ledger.sql(_SAVE, where=where, **_names(ledger, relation, ledger.undoable_load)))


def spoil(ledger: Ledger, ids: Sequence[int]) -> None:
    """These files are taken out or given up, so no other load's undo may bring back what it had overwritten of them."""
    query = """update {undo} set spoiled_by = {by} where ledger = {key} and spoiled_by is null
               and file = any({ids}::bigint[]) and load is distinct from {by}"""
    spoiler = compose("{}::uuid", sql.Literal(ledger.undoable_load or ledger.key))
    ledger.session.execute(ledger.sql(query, by=spoiler, ids=sql.Literal(list(ids))))


def forget_settled(ledger: Ledger) -> None:
    """Of the loads that can no longer be undone."""
    ledger.run(ledger.sql(_SETTLED, load=sql.Literal(ledger.undoable_load)))


def take_back(ledger: Ledger, load: UUID) -> None:
    key = sql.Literal(load)
    spoiled = "select true from {undo} where load = {load} and spoiled_by is not null limit 1"
    if ledger.session.value(ledger.sql(spoiled, load=key)):
        raise LoadError(
            "This load overwrote or added to rows of a file that has been withdrawn, corrected or changed since, and "
            "an undo would bring those back. Withdraw this load's files instead."
        )
    for relation in _RELATIONS:
        saved = compose("u.load = {} and u.relation = {}", key, sql.Literal(relation))
        ledger.run(ledger.sql(_PUT_BACK, saved=saved, **_names(ledger, relation, load)))
    query = """delete from {undo} where load = {load};
               update {undo} set spoiled_by = null where ledger = {key} and spoiled_by = {load}"""
    ledger.session.execute(ledger.sql(query, load=key))


def _names(ledger: Ledger, relation: str, load: UUID) -> dict[str, sql.Composable]:
    return {"relation": ledger.sql(f"{{{relation}}}"), "name": sql.Literal(relation), "load": sql.Literal(load)}

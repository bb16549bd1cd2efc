"""Takes requests back, with all that were built on them."""

from collections.abc import Collection, Sequence
from uuid import UUID

from msgspec import structs
from psycopg import sql

from engine.errors import LoadError
from engine.postgres.fence import own_schema
from engine.postgres.session import Session, compose
from engine.requests.records import KEEP_REPLACED_DAYS, Request
from engine.requests.selections import Selection, criteria_meet
from engine.requests.store import Store, decoded, has_records

# An image of a row that one of the undone requests had loaded itself is not restored.
_RESTORED = """
    select {negated}, _loaded_by, _file from {log}
    where _request = any({ids}) and _image = 'before' and _loaded_by <> all({ids})
"""
_UNDO = """
    delete from {data} where _request = any({ids});
    insert into {data} ({columns}, _request, _file, _partition)
        select *, {route} from ({restored}) restored ({columns}, _request, _file);
    delete from {log} where _request = any({ids});
    delete from {inbound} where _request = any({ids});
    update {inbound} set _image = null where _image::bigint = any({ids});
    delete from {stack} where object = {object} and request = any({ids});
    update {stack} set closed_by = null where object = {object} and closed_by = any({ids})
"""
_ARCHIVED = """
    select _request from {archive} where _request = any({ids})
    union all select _request from {log} where _request = any({ids}) and {is_archived} limit 1
"""


def with_later(store: Store, ids: Collection[int]) -> list[Request]:
    """These requests, if they still stand, and those of the same object that cannot stay without them."""
    going = {request.id: request for request in store.requests("stands and id = any({ids})", ids=list(ids))}
    while going:
        first, events = min(going), [request.released for request in going.values() if request.released]
        others = store.requests(
            "stands and (id > {first} or released > {event}) and id <> all({ids}) order by id",
            first=first,
            event=min(events, default=None),
            ids=list(going),
        )
        foundations = _Foundations(store, list(going.values()))
        count = len(going)
        for other in others:
            if other.origin in going or not going.keys().isdisjoint(other.continues) or foundations.bear(other):
                going[other.id] = other
                foundations.add(other)
        if len(going) == count:
            break
    return sorted(going.values(), key=lambda request: request.id)


def readers_of(session: Session, source: UUID, going: Sequence[Request]) -> list[Request]:
    """The requests, of any object in this database, that have read an object since those were released in it."""
    events = [request.released for request in going if request.released]
    if not (events and has_records(session)):
        return []
    query = """select record::text from {}.requests
               where source_object = {} and stands and (record->>'read_to')::bigint >= {}"""
    schema = sql.Identifier(own_schema(session))
    return decoded(session, compose(query, schema, sql.Literal(source), sql.Literal(min(events))))


def refuse_if_lasting(store: Store, going: Sequence[Request]) -> None:
    name = store.storage.record.name
    if final := next((request for request in going if request.is_final), None):
        raise LoadError(
            f'Request {final.id} of "{name}" cannot be undone: the rows that it replaced were kept for '
            f"{KEEP_REPLACED_DAYS} days, and are gone."
        )
    if archived := store.session.value(store.sql(_ARCHIVED, ids=[request.id for request in going])):
        raise LoadError(f'Request {archived} of "{name}" cannot be undone: some of its rows have been archived since.')


def undo(store: Store, ids: Collection[int]) -> list[Request]:
    """`ids` must be all that go, so that nothing goes which the administrator was not shown."""
    going = with_later(store, ids)
    if newer := [request.id for request in going if request.id not in ids]:
        raise LoadError(f"Request {newer[0]} has been built on these requests meanwhile. Undo them again to see it.")
    refuse_if_lasting(store, going)
    standing = [request.id for request in going]
    restored = store.sql(_RESTORED, ids=standing)
    store.session.execute(store.sql(_UNDO, ids=standing, restored=restored, route=store.storage.route))
    for request, event in zip(going, store.new_events(len(going)), strict=True):
        request.undone = event
    store.save(going)
    return going


class _Foundations:
    """The first request that goes in each selection. One that was never released has changed nothing to build on."""

    def __init__(self, store: Store, going: Sequence[Request]) -> None:
        self._structure = store.structure
        self._firsts: dict[object, tuple[Selection, str, int, float]] = {}
        for request in going:
            self.add(request)

    def add(self, request: Request) -> None:
        if not (request.released or request.origin):
            return
        for criteria in (request.selection.criteria, *request.reached):
            selection = structs.replace(request.selection, criteria=criteria)
            key = request.source_id, criteria, selection.filter
            first, event = request.id, request.released or float("inf")
            if known := self._firsts.get(key):
                first, event = min(first, known[2]), min(event, known[3])
            self._firsts[key] = selection, request.source_id, first, event

    def bear(self, other: Request) -> bool:
        return any(
            (other.id > first or (other.released or 0) > event) and self._share_rows(selection, source, other)
            for selection, source, first, event in self._firsts.values()
        )

    def _share_rows(self, selection: Selection, source: str, other: Request) -> bool:
        types = self._structure.columns
        if self._structure.kind == "datastore":
            return criteria_meet(selection.criteria, other.selection.criteria, types)
        return source == other.source_id and selection.meets(other.selection, types)

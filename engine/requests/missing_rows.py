"""The rows that a source once loaded into a DataStore, and that its full load no longer brings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
from psycopg import sql

from engine.postgres.predicates import where
from engine.postgres.session import compose, each
from engine.requests.records import Request
from engine.requests.replacing import OVERTAKE, Replacing
from engine.requests.selections import all_of, any_of
from engine.requests.store import Store

_IS_BROUGHT = "exists (select from ({keys}) brought where {same_key} and {which})"
_COUNT = "select {owner}, count(*) from {data} d where {within} and {rows} group by 1"
_DELETE = """
    with gone as (delete from {data} d where {within} and {rows} returning *), logged as (
        insert into {log} ({columns}, _request, _image, _loaded_by, _file)
        select {negated}, {owner}, 'before', _request, _file from gone
    )
    select {owner}, count(*) from gone group by 1
"""
_OF_OTHERS = """
    select id from {standing} and place < {place} and (source_id, filter) <> ({source}, md5({filter}::jsonb::text))
    and ({deletes} or source_id in (select source_id from {standing} and record->>'replaces' is not null))
"""
_HELD_KEYS = """
    select {key}, _image is null as _is_posted from {inbound} where _request = {id}
    union all
    select {stacked}, false from {stack} t, jsonb_populate_record(null::{inbound}, t.target) v
    where t.object = {object} and t.request = {id}
"""


def held_keys(store: Store, request: Request) -> sql.Composed:
    return store.sql(_HELD_KEYS, id=request.id, stacked=each("v.{0}", store.structure.key))


class MissingRows:
    """For requests that share no partition, and are about to be posted.

    `keys` selects each key that they bring, with `_is_posted`. A rejected row's key is there, so its old values stay.
    """

    def __init__(self, store: Store, keys: sql.Composable) -> None:
        self._store, self._keys, self._replacing = store, keys, Replacing(store)

    def count(self, requests: Sequence[Request]) -> Iterator[tuple[Request, int]]:
        for alike in _by_filter(requests):
            if rows := self._missing(alike[-1]):
                yield from self._counts(_COUNT, alike, rows)

    def make_way(self, requests: Sequence[Request]) -> None:
        """Deletes them if the requests replace, and takes the rows that they bring away from other sources."""
        for alike in _by_filter(requests):
            last = alike[-1]
            if last.replaces and (rows := self._missing(last)):
                self._delete(alike, rows)
            if not (last.adds or last.origin):
                self._take_over(alike)

    def _delete(self, alike: Sequence[Request], rows: sql.Composable) -> None:
        store = self._store
        has_held_rows = store.session.value(store.sql("select exists (select from {inbound})"))
        for request, count in self._counts(_DELETE, alike, rows):
            request.deleted = count
            if has_held_rows:
                criteria = where(request.selection.criteria)
                store.session.execute(store.sql(OVERTAKE, id=request.id, criteria=criteria, rows=rows))

    def _take_over(self, alike: Sequence[Request]) -> None:
        """A row that has come unchanged from another source or filter is written anew, or that one could delete it."""
        store, last = self._store, alike[-1]
        filter_ = msgspec.json.encode(last.selection.filter).decode()
        query = store.sql(
            _OF_OTHERS, source=last.source_id, filter=filter_, place=last.place, deletes=bool(last.replaces)
        )
        if others := [id_ for (id_,) in store.session.execute(query)]:
            rows = store.sql("_request = any({ids}) and {brought}", ids=others, brought=self._is_brought("_is_posted"))
            self._counts(_DELETE, alike, rows)

    def _missing(self, request: Request) -> sql.Composable | None:
        if not (earlier := self._replacing.earlier_rows(request)):
            return None
        rows = compose("{} and not {}", earlier, self._is_brought("true"))
        # A newer load leaves an unchanged row as it is, so such a row still looks older than this request.
        newer = self._store.requests(
            "stands and source_id = {source} and place > {place} and released is not null",
            source=request.source_id,
            place=request.place,
        )
        if not (meeting := [it.selection for it in newer if it.selection.filter_meets(request.selection)]):
            return rows
        settled = any_of(all_of([it.criteria, it.region]) for it in meeting)
        return compose("{} and ({}) is not true", rows, where(settled))

    def _is_brought(self, which: str) -> sql.Composed:
        same_key = each("brought.{0} = d.{0}", self._store.structure.key, " and ")
        return compose(_IS_BROUGHT, keys=self._keys, same_key=same_key, which=sql.SQL(which))

    def _counts(self, template: str, alike: Sequence[Request], rows: sql.Composable) -> list[tuple[Request, int]]:
        store = self._store
        numbers = [store.partition_number(request.selection.criteria) for request in alike]
        if all(numbers):
            within = store.sql("_partition = any({numbers})", numbers=numbers)
            ids = [request.id for request in alike]
            owner = store.sql("({ids})[array_position({numbers}, _partition::bigint)]", ids=ids, numbers=numbers)
        else:  # its partition has changed while it was held
            [request] = alike
            within, owner = compose("({})", where(request.selection.criteria)), store.sql("{id}::bigint", id=request.id)
        statement = store.sql(template, within=within, owner=owner, rows=rows)
        counts: dict[int, int] = dict(store.session.execute(statement).fetchall())
        return [(request, counts.get(request.id, 0)) for request in alike]


def _by_filter(requests: Sequence[Request]) -> list[list[Request]]:
    """The last of a group can stand for it: whatever is numbered between them is for other partitions."""
    groups = defaultdict(list)
    for request in sorted(requests, key=lambda it: it.place):
        groups[request.selection.filter].append(request)
    return list(groups.values())

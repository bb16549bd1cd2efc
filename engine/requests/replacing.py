"""Which earlier rows a full load stands in for. A cube's go to the change log, for deltas and for an undo."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec
from psycopg import sql

from engine.errors import LoadError
from engine.postgres.predicates import where
from engine.postgres.session import compose, each
from engine.requests.records import KEEP_REPLACED_DAYS, Request
from engine.requests.selections import Selection, criteria_meet
from engine.requests.store import Store
from engine.slices import Slice, columns_of

_EARLIER = "select id from {standing} and source_id = {source} and place < {place} and filter = any({filters}::text[])"
_FILTERS = """
    select filter, record->>'selection' from {schema}.requests
    where id in (select max(id) from {standing} and source_id = {source} group by filter)
"""
# The error DTP's requests that have led rows out of the partition that read them.
_MOVED = """
    select array_agg(c.id), min(o.record#>>'{{selection,criteria}}'), min(c.record#>>'{{selection,criteria}}')
    from (select * from {standing} and source_id = {source} and place <> id) c
    join {schema}.requests o on o.id = c.place and o.criteria <> c.criteria group by o.criteria, c.criteria
"""
_REPLACE = """
    with gone as (delete from {data} where {partition} and {rows} returning *)
    insert into {log} ({columns}, _request, _image, _loaded_by, _file)
    select {negated}, {id}, 'before', _request, _file from gone
"""
# A request that is released later must not bring back what a newer one has replaced.
OVERTAKE = "update {inbound} d set _image = {id}::text where _image is null and {criteria} and {rows}"
_CLOSE = """
    update {stack} set closed_by = {id} where id in (
        select _number from (
            select t.id as _number, t.request as _request, t.file as _file, {values}
            from {stack} t, jsonb_populate_record(null::{inbound}, t.target) v
            where t.object = {object} and t.closed_by is null
        ) stacked
        where ({criteria} or _request in (select id from {standing} and record->>'dtp_id' = {dtp})) and {rows})
"""


@dataclass
class _Filters:
    """Those of a source's earlier requests, by their digests, as they compare with a new one."""

    within: list[str]  # all of their rows are selected again
    by_region: list[str]  # the rows' own values tell which are
    unknown: list[str]


class Replacing:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._compared: dict[object, _Filters] = {}
        self._moves: dict[str, list[tuple[list[int], Slice, Slice]]] = {}

    def obstacle(self, request: Request) -> str:
        store, selection = self._store, request.selection
        if not (request.replaces and store.structure.kind == "cube" and (unknown := self._filters(request).unknown)):
            return ""
        query = store.sql(
            "select _request from {part} where {criteria} and {region} and {earlier} limit 1",
            part=store.sql(
                "(select {columns}, _request, _file from {data} union all "
                "select {columns}, _request, _file from {inbound} where _image is null) rows"
            ),
            criteria=where(selection.criteria),
            region=where(selection.region),
            earlier=self._of_earlier(request, unknown),
        )
        if not (other := store.session.value(query)):
            return ""
        names = " and ".join(f'"{name}"' for name in columns_of(selection.unsaid))
        return (
            f"Request {other} was loaded under another filter, and the cube does not hold {names} as the source has "
            f"it, so there is no telling which of its rows this load replaces. Widen the filter, or undo that request."
        )

    def refuse_restored(self, origin: Request) -> None:
        """It could not replace the rows of an archived slice, so its stacked rows must not join them."""
        store, selection = self._store, origin.selection
        if not (origin.replaces and store.structure.kind == "cube"):
            return
        query = store.sql(
            "select _request from {data} where {criteria} and {rows} and _request < {id} limit 1",
            id=origin.id,  # an older request's correction may have arrived since
            criteria=where(selection.criteria),
            rows=self._rows(origin, where(selection.region)),
        )
        if other := store.session.value(query):
            raise LoadError(
                f"Rows of request {other} have been restored from the archive, and the stacked rows of request "
                f"{origin.id} could double them. Undo request {origin.id}, or run a full load, in their place."
            )

    def replace(self, request: Request) -> None:
        if not (request.replaces and (rows := self.earlier_rows(request))):
            return
        store, criteria = self._store, where(request.selection.criteria)
        number = store.partition_number(request.selection.criteria)
        partition = store.sql("_partition = {number}", number=number) if number else criteria
        request.replaced = store.session.execute(
            store.sql(_REPLACE, partition=partition, rows=rows, id=request.id)
        ).rowcount
        self._replace_moved(request, rows)
        overtaking = store.sql(OVERTAKE + ";", criteria=criteria, rows=rows, id=request.id)
        store.session.execute(overtaking + self._closing(request))

    def earlier_rows(self, request: Request) -> sql.Composed | None:
        """Tells the rows that its source has loaded before, and that its filter would select again."""
        filters = self._filters(request)
        return self._rows(request, where(request.selection.region)) if filters.within or filters.by_region else None

    def close_stacked(self, request: Request) -> None:
        """Those rows of the error stack that it reads again."""
        if request.replaces and self.earlier_rows(request):
            self._store.session.execute(self._closing(request))

    def _closing(self, request: Request) -> sql.Composed:
        selection = request.selection
        # A stacked row has no value where it is at fault.
        in_doubt = compose("({}{})", where(selection.region), each(" or {0} is null", columns_of(selection.region), ""))
        return self._store.sql(
            _CLOSE,
            values=each("v.{0}", self._store.structure.columns),
            criteria=where(selection.criteria),
            dtp=request.dtp_id,
            rows=self._rows(request, in_doubt),
            id=request.id,
        )

    def _replace_moved(self, request: Request, rows: sql.Composable) -> None:
        """A row that was corrected into another partition is read again by the one that it came from."""
        store, types = self._store, self._store.structure.columns
        for ids, home, reached in self._moved(request.source_id):
            if not criteria_meet(home, request.selection.criteria, types):
                continue
            numbers = [each.number for each in store.storage.partitions if criteria_meet(each.slice, reached, types)]
            partition = store.sql("_partition = any({numbers})", numbers=numbers)
            moved = store.sql("_request = any({ids}) and ({home}) is not true", ids=ids, home=where(home))
            gone = store.session.execute(
                store.sql(_REPLACE, partition=partition, rows=compose("{} and {}", moved, rows), id=request.id)
            ).rowcount
            held = store.session.execute(store.sql(OVERTAKE, criteria=moved, rows=rows, id=request.id)).rowcount
            if gone or held:
                request.replaced += gone
                request.reached = [*request.reached, reached]

    def _moved(self, source: str) -> list[tuple[list[int], Slice, Slice]]:
        if source not in self._moves:
            found = self._store.session.execute(self._store.sql(_MOVED, source=source))
            self._moves[source] = [
                (ids, msgspec.json.decode(home, type=Slice), msgspec.json.decode(reached, type=Slice))
                for ids, home, reached in found
            ]
        return self._moves[source]

    def _rows(self, request: Request, region: sql.Composable) -> sql.Composed:
        filters = self._filters(request)
        tests = [self._of_earlier(request, filters.within)] * bool(filters.within)
        tests += [compose("{} and {}", region, self._of_earlier(request, filters.by_region))] * bool(filters.by_region)
        return compose("({})", sql.SQL(" or ").join(tests))

    def _of_earlier(self, request: Request, filters: list[str]) -> sql.Composed:
        store = self._store
        earlier = store.sql(_EARLIER, source=request.source_id, place=request.place, filters=sql.Literal(filters))
        test = compose("_request in ({})", earlier)
        if request.replaces == "files":
            files = " and _file in (select file from {schema}.request_files where batch = {batch})"
            test += store.sql(files, batch=request.read_to)
        return test

    def _filters(self, request: Request) -> _Filters:
        new = request.selection
        if (key := (request.source_id, new.filter, new.unsaid)) not in self._compared:
            found = self._compared[key] = _Filters([], [], [])
            for digest, stored in self._store.session.execute(self._store.sql(_FILTERS, source=request.source_id)):
                old = msgspec.json.decode(stored, type=Selection)
                if old.lies_within(new.filter, new.types):
                    found.within.append(digest)
                elif old.filter_meets(new):
                    (found.by_region if old.lies_within(new.unsaid, new.types) else found.unknown).append(digest)
        return self._compared[key]


def forget_replaced(store: Store) -> None:
    """Otherwise a nightly full load would keep a copy of the cube for every night."""
    expired = store.requests(
        """stands and (record->>'released_at')::timestamptz < {before}
           and record->>'replaced' <> '0' and record->>'is_final' = 'false'""",
        before=datetime.now(UTC) - timedelta(KEEP_REPLACED_DAYS),
    )
    if expired:
        ids = [request.id for request in expired]
        store.session.execute(store.sql("delete from {log} where _request = any({ids})", ids=ids))
        store.save(msgspec.structs.replace(request, is_final=True) for request in expired)

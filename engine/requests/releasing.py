"""Makes requests visible. Until then their rows wait in the inbound table, where no report or DTP reads."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from psycopg import sql

from engine.errors import LoadError
from engine.requests.datastore import activate, with_added_since
from engine.requests.missing_rows import MissingRows, held_keys
from engine.requests.plan import Light
from engine.requests.records import Request
from engine.requests.replacing import Replacing
from engine.requests.store import Store

_HELD = (
    "select {columns}, _request, _file, {route} as _partition from {inbound} where _request = {id} and _image is null"
)


def post(store: Store, requests: Sequence[Request], rows: sql.Composable) -> None:
    """The requests share no partition. `rows` are theirs, with `_request`, `_file` and `_partition`."""

    def write() -> None:
        if store.structure.kind == "datastore":
            adds, place = requests[0].adds, max(request.place for request in requests)
            activate(store, rows if adds else with_added_since(store, rows, place), adds)
        else:
            insert = "insert into {data} ({columns}, _request, _file, _partition) {rows}"
            store.session.execute(store.sql(insert, rows=rows))

    release_by(store, requests, write)


def release_by(store: Store, requests: Sequence[Request], write: Callable[[], None]) -> None:
    replacing = Replacing(store)
    for request in requests if store.structure.kind == "cube" else ():
        replacing.replace(request)
    write()
    for request, event in zip(requests, store.new_events(len(requests)), strict=True):
        request.overall, request.released, request.released_at = "green", event, datetime.now(UTC)
    store.save(requests)


def held_requests(store: Store) -> list[Request]:
    return store.requests("stands and released is null order by id")


def set_overall_status(store: Store, chosen: Callable[[Request], bool], status: Light) -> list[Request]:
    """Returns the held requests that were chosen, and those that have been released with them."""
    held = held_requests(store)
    unreleased = {request.id for request in held}
    changed = []
    for request in held:
        if is_chosen := chosen(request):
            request.overall = status
        if request.overall == "green" and unreleased.isdisjoint(request.waits_for):
            _release(store, request)
            unreleased.remove(request.id)
        if is_chosen or request.released:
            changed.append(request)
    for request in held:
        request.waits_for = [other for other in request.waits_for if other in unreleased]
    store.save(held)
    return changed


def _release(store: Store, request: Request) -> None:
    rows = store.sql(_HELD, route=store.storage.route, id=request.id)
    if obstacle := Replacing(store).obstacle(request):
        raise LoadError(obstacle)
    if store.structure.kind == "datastore":
        MissingRows(store, held_keys(store, request)).make_way([request])
        Replacing(store).close_stacked(request)
    post(store, [request], rows)
    store.session.execute(store.sql("delete from {inbound} where _request = {id}", id=request.id))

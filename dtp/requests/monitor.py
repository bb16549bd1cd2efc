"""An object's requests, for its pages."""

from console.errors import RefusedError
from dtp.requests.stores import Listing, plan_of, reading
from engine.requests.records import Request
from engine.requests.store import Store

_OF_STATUS = {
    "": "true",
    "held": "stands and released is null",
    "released": "stands and released is not null",
    "failed": "record->>'problem' <> ''",
    "undone": "undone is not null",
}


class Requests(Listing[Request]):
    """Newest first. `dtp` is a DTP's name."""

    def __init__(self, name: str, dtp: str = "", status: str = "") -> None:
        if status not in _OF_STATUS:
            raise RefusedError(f'"{status}" is not a status of requests. Use {", ".join(filter(None, _OF_STATUS))}.')
        which = _OF_STATUS[status] + " and record->>'dtp' = {dtp}" * bool(dtp)

        def count(store: Store) -> int:
            query = "select count(*) from {schema}.requests where object = {object} and " + which
            return int(store.session.value(store.sql(query, dtp=dtp)))

        def page(store: Store, offset: int, limit: int) -> list[Request]:
            paged = which + " order by id desc offset {offset} limit {limit}"
            return store.requests(paged, dtp=dtp, offset=offset, limit=limit)

        super().__init__(name, count, page)


def one_request(name: str, id_: int) -> Request:
    with reading(plan_of(name)) as store:
        if found := store and store.requests("id = {id}", id=id_):
            return found[0]
    raise RefusedError(f'"{name}" has no request {id_}.')

"""Writes rows that need no converting into a cube's partitions with one binary COPY."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from psycopg import sql

from engine.errors import DataError
from engine.postgres.copying import copy_in, copy_out
from engine.postgres.session import compose, each
from engine.requests.extraction import Extract, Scan
from engine.requests.records import Request
from engine.requests.releasing import release_by
from engine.requests.store import Store
from engine.tally import Tally
from engine.transform import passes_through

# OFFSET keeps the planner from finding a row's partition once for each use of it.
_SELECT = """
    select {columns}, _partition, ({ids})[_partition]
    from (select *, {route} as _partition from ({rows}) rows ({columns}) offset 0) routed
    where {is_wanted}
"""
_COUNTS = """
    select _request, count(*), {has_archived} {sums} from {data} where _request >= {first} and {is_wanted} group by 1
"""


def can_write_directly(scan: Scan, extract: Extract, requests: Sequence[Request]) -> bool:
    return (
        scan.structure.kind == "cube"
        and extract.relation is not None
        and not extract.warnings
        and passes_through(scan.plan, extract.fields)
        and len(scan.filters) == 1
        and all(dtp.is_automatic and not dtp.is_manual for dtp in scan.dtps)
        and not any(request.waits_for for request in requests)
    )


def write_directly(
    store: Store, scan: Scan, extract: Extract, requests: Sequence[Request], progress: Callable[[int], None]
) -> None:
    """Raises a DataError if any row is at fault. Only staging can say which."""
    relation, structure = extract.relation, store.structure
    assert relation
    numbers = [store.partition_number(dtp.criteria) for dtp in scan.dtps]
    ids = {number: request.id for number, request in zip(numbers, requests, strict=True)}
    is_whole = len(ids) == len(store.storage.partitions)
    is_wanted = sql.SQL("true") if is_whole else compose("_partition = any({})", sql.Literal(numbers))
    fields = {each.name: each for each in extract.fields}
    values = []
    for name in structure.columns:
        value: sql.Composable = sql.Identifier(fields[name].source)
        if relation.sign and name in structure.amounts:
            value = compose("({} * {})", value, relation.sign)
        values.append(compose("{}::{}", value, sql.SQL(fields[name].type.sql)))
    query = store.sql(
        _SELECT,
        rows=relation.source.select(sql.SQL(", ").join(values), relation.filter, None, ()),
        is_wanted=is_wanted,
        route=store.storage.route,
        ids=[ids.get(number, 0) for number in range(1, store.storage.record.last_number + 1)],
    )

    def write() -> None:
        with copy_out(relation.source.session, query, "binary", progress) as blocks:
            copy_in(store.session, store.storage.data, [*structure.columns, "_partition", "_request"], "binary", blocks)
        _count(store, requests, is_wanted)

    release_by(store, requests, write)


def _count(store: Store, requests: Sequence[Request], is_wanted: sql.Composable) -> None:
    amounts = store.structure.amounts
    has_archived = store.sql("bool_or({is_archived})" if store.storage.record.archived else "false")
    sums = each(", sum({0})", amounts, "")
    query = store.sql(_COUNTS, has_archived=has_archived, sums=sums, first=requests[0].id, is_wanted=is_wanted)
    counts = {id_: rest for id_, *rest in store.session.execute(query)}
    for request in requests:
        rows, is_archived, *totals = counts.get(request.id, [0] * (2 + len(amounts)))
        request.tally = Tally(rows, totals={name: Decimal(it or 0) for name, it in zip(amounts, totals, strict=True)})
        if is_archived or not all(total.is_finite() for total in request.tally.totals.values()):
            raise DataError("Some rows cannot be loaded.")

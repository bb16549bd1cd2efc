"""Moves judged rows on from staging: into the object, into the wait for release, or onto the error stack."""

from collections.abc import Sequence

import msgspec
from psycopg import sql

from engine.postgres.session import each
from engine.requests.records import Request
from engine.requests.releasing import post
from engine.requests.selections import any_of
from engine.requests.staging import Staging

_SOUND = "_request = any({ids}) and _problem is null and not _is_left_out"
_ROWS = "select {columns}, _request, _file, _partition from {staged} where " + _SOUND
# The last turn's rows of a key add up, and the last of them decides the other columns.
_FOLDED = f"""
    select distinct on ({{key}}) {{values}}, _request, _file, _partition from {{staged}} where {_SOUND}
    window same_turn as (partition by {{key}}, _turn) order by {{key}}, _turn desc, _sign desc, _number desc
"""
_HOLD = "insert into {inbound} ({columns}, _request, _file) select {columns}, _request, _file from ({rows}) held"
_REJECTED = "_request = any({ids}) and _problem is not null and not _is_left_out"
_TARGET = "(select to_jsonb(converted.*) from (select {values}) converted)"
_STACK = f"""
    insert into {{stack}} (object, request, label, format, line, file, turn, sign, source, target, problem, waits)
    select {{object}}, s._request, parts.part->>0, nullif(parts.part->1, 'null'),
           case when parts.part->1 <> 'null' then s._line end, s._file, s._turn, s._sign, s._source, {_TARGET},
           s._problem, s._waits
    from (select * from {{staged}} where {_REJECTED}) s
    join jsonb_array_elements({{parts}}) with ordinality parts (part, place) on parts.place = s._part + 1
    order by s._number
"""
_RESTACK = """
    update {stack} t set closed_by = case when s._problem is null then s._request end,
        problem = coalesce(s._problem, t.problem), waits = s._waits
    from {staged} s where t.id = s._line
"""


def post_staged(staging: Staging, requests: Sequence[Request]) -> None:
    """Of requests that have not failed."""
    store = staging.store
    if requests[0].origin:
        _widen(staging, requests[0])
    store.save(requests)
    _stack(staging, requests)
    ready = [request for request in requests if request.is_ready]
    if ready:
        post(store, ready, _rows(staging, ready))
    if held := [request for request in requests if not request.released]:
        store.session.execute(store.sql(_HOLD, rows=_rows(staging, held)))


def _rows(staging: Staging, requests: Sequence[Request]) -> sql.Composed:
    structure, ids = staging.store.structure, [request.id for request in requests]
    if structure.kind == "cube" or not staging.repeats_keys:
        return staging.sql(_ROWS, ids=ids)
    values = [
        each("sum({0}) over same_turn as {0}" if name in structure.amounts else "{0}", [name])
        for name in structure.columns
    ]
    return staging.sql(_FOLDED, values=sql.SQL(", ").join(values), ids=ids)


def _stack(staging: Staging, requests: Sequence[Request]) -> None:
    session, values = staging.store.session, each("s.{0}", staging.store.structure.columns)
    if requests[0].origin:
        session.execute(staging.sql(_RESTACK))
    elif ids := [request.id for request in requests if request.tally.rejected]:
        parts = msgspec.json.encode([(part.reader.label, part.format) for part in staging.parts]).decode()
        session.execute(staging.sql(_STACK, ids=ids, values=values, parts=parts))


def _widen(staging: Staging, request: Request) -> None:
    """To the partitions that its corrections have led into, which an undo must know."""
    found = staging.store.session.execute(staging.sql("select distinct _partition from {staged}"))
    numbers = {number for (number,) in found}
    reached = [each.slice for each in staging.store.storage.partitions if each.number in numbers]
    request.selection = msgspec.structs.replace(
        request.selection, criteria=any_of([request.selection.criteria, *reached])
    )

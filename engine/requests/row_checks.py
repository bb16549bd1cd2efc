"""The faults that only the object can find in staged rows. Each becomes the row's problem, as a bad value does."""

from psycopg import sql

from engine.postgres.predicates import where
from engine.postgres.session import compose, each
from engine.requests.staging import Staging
from engine.types import ColumnType

_SOUND = "_problem is null and not _is_left_out"
_ARCHIVED = "update {staged} set _problem = {problem} where {sound} and {slice}"
# A delta that reads all rows to pass deletions on has no news about these.
_AS_ARCHIVED = """
    update {staged} s set _is_ignored = true from {archive} keys
    where {sound} and {same_key} and row({now}) is not distinct from row({was})
"""
_REPEATED = """
    update {staged} s set _problem = keys._problem
    from (select {key}, _turn, case {faults} end as _problem from {staged} where {sound}
          group by {key}, _turn having count(*) > 1) keys
    where keys._problem is not null and {same_key} and s._turn = keys._turn and s._problem is null
      and not s._is_left_out
"""
_STACKED = """
    select {values}, t.id as _number, t.request as _request
    from {stack} t, jsonb_populate_record(null::{inbound}, t.target) v where t.object = {object} and t.closed_by is null
"""
# Nothing has waited behind a row whose key is only now known.
_REKEYED = """
    update {staged} s set _problem = 'Request ' || r.id || ' has loaded a row with this key, which it would overwrite.'
    from {data} keys, {schema}.requests r, ({stacked}) was
    where {same_key} and r.id = keys._request and r.place >= {origin} and s._problem is null and not s._is_left_out
      and was._number = s._line and row({was}) is distinct from row({now})
"""
# Rows of one request with one key are summed, so they too must be posted together.
_WAITING = """
    update {staged} s set _problem = 'It waits behind a row with the same key on the error stack.', _waits = true
    from (select {key} from ({stacked}) stacked where _request < {place}
          union select {key} from {staged} where _problem is not null and not _is_left_out) keys
    where {same_key} and s._problem is null and not s._is_left_out
"""


def check_rows(staging: Staging) -> None:
    store, structure = staging.store, staging.store.structure

    def mark(template: str, **parts: object) -> int:
        same_key = each("s.{0} = keys.{0}", structure.key, " and ")
        return store.session.execute(staging.sql(template, sound=sql.SQL(_SOUND), same_key=same_key, **parts)).rowcount

    if staging.extract.passes_on_deletions and store.storage.archived:
        mark(_AS_ARCHIVED, now=each("s.{0}", structure.columns), was=each("keys.{0}", structure.columns))
    for archived in store.storage.archived:
        mark(_ARCHIVED, slice=where(archived.slice), problem=f"Its slice has been archived: {archived.words}.")
    if structure.kind == "cube":
        return
    if (faults := _faults_of_a_key(staging)) and staging.repeats_keys:
        mark(_REPEATED, faults=sql.SQL(" ").join(faults))
    stacked = store.sql(_STACKED, values=each("v.{0}", structure.key))
    first = staging.requests[0]
    if first.origin and not first.adds:
        was, now = (each(f"{table}.{{0}}", structure.key) for table in ("was", "s"))
        mark(_REKEYED, stacked=stacked, origin=first.origin, was=was, now=now)
    if staging.keeps_sources:
        mark(_WAITING, stacked=stacked, place=first.place)


def _faults_of_a_key(staging: Staging) -> list[sql.Composed]:
    structure = staging.store.structure
    faults = []
    for name, type_ in structure.columns.items():
        column = sql.Identifier(name)
        if name in structure.amounts and (bound := _bound(type_)):
            problem = f'The rows with its key add up to more than "{name}" can hold.'
            faults.append(compose("when abs(sum({})) >= {} then {}", column, sql.Literal(bound), sql.Literal(problem)))
        elif name not in (*structure.key, *structure.amounts) and not staging.extract.is_ordered:
            problem = f'Another row has the same key, and another value of "{name}".'
            differ = "when count(distinct row({})) filter (where _sign > 0) > 1 then {}"
            faults.append(compose(differ, column, sql.Literal(problem)))
    return faults


def _bound(type_: ColumnType) -> int | None:
    if type_.bits:
        return int(2 ** (type_.bits - 1))
    return int(10 ** (type_.precision - (type_.scale or 0))) if type_.precision else None

"""The rows that requests could not load, as their source had them. They wait here to be corrected."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from engine.errors import LoadError
from engine.layout import RESERVED_PREFIX
from engine.requests.store import Store

_OPEN = "t.object = {object} and t.closed_by is null"
_ROWS = f"""
    select t.id, t.request, r.record->>'dtp', t.label, t.line, t.sign, t.source, t.problem, t.waits, t.corrected_by
    from {{stack}} t join {{schema}}.requests r on r.id = t.request where {_OPEN} and {{which}}
    order by t.id offset {{offset}} limit {{limit}}
"""


@dataclass(frozen=True)
class StackedRow:
    id: int
    request: int
    dtp: str
    place: str
    values: dict[str, str | None]
    problem: str
    waits: bool  # only because a row with the same key is before it
    corrected_by: str


def count_stacked(store: Store, request: int | None = None) -> int:
    query = f"select count(*) from {{stack}} t where {_OPEN} and t.request = coalesce({{request}}, t.request)"
    return int(store.session.value(store.sql(query, request=request)))


def stacked_rows(store: Store, request: int | None, offset: int, limit: int) -> list[StackedRow]:
    which = store.sql("t.request = coalesce({request}, t.request)", request=request)
    return [_row(*row) for row in store.session.execute(store.sql(_ROWS, which=which, offset=offset, limit=limit))]


def stacked_row(store: Store, id_: int) -> StackedRow:
    query = store.sql(_ROWS, which=store.sql("t.id = {id}", id=id_), offset=0, limit=1)
    if not (found := store.session.execute(query).fetchone()):
        raise LoadError("That row is no longer on the error stack.")
    return _row(*found)


def correct(store: Store, id_: int, values: Mapping[str, str | None], by: str) -> None:
    before = stacked_row(store, id_).values
    if unknown := [name for name in values if name not in before]:
        raise LoadError(f'The row has no column "{unknown[0]}". It has: {", ".join(before)}.')
    if any("\0" in (value or "") for value in values.values()):
        raise LoadError("A value cannot hold a NUL character.")
    source = store.session.value(store.sql("select source from {stack} where id = {id}", id=id_))
    # What a workbook said about a cell, such as that it is a number, does not hold for typed text.
    changed = tuple(f":{name}" for name, value in values.items() if value != before[name])
    noted = {name: it for name, it in source.items() if name not in before and ":" in name}
    kept = {name: it for name, it in noted.items() if not name.endswith(changed)}
    corrected = msgspec.json.encode({**before, **values, **kept}).decode()
    update = "update {stack} set source = {source}, corrected_by = {by} where id = {id}"
    store.session.execute(store.sql(update, source=corrected, by=by, id=id_))


def remove(store: Store, ids: Collection[int], by: str) -> int:
    """The rows stay on record, closed by no request, with who gave them up."""
    update = f"update {{stack}} t set closed_by = 0, corrected_by = {{by}} where {_OPEN} and t.id = any({{ids}})"
    return store.session.execute(store.sql(update, ids=list(ids), by=by)).rowcount


def reopen(store: Store, requests: Collection[int]) -> None:
    """The rows that these requests had taken off the stack."""
    update = "update {stack} set closed_by = null where object = {object} and closed_by = any({ids})"
    store.session.execute(store.sql(update, ids=list(requests)))


def _row(
    id_: int, request: int, dtp: str, label: str, line: int | None, sign: int, source: dict[str, Any], *state: Any
) -> StackedRow:
    place = label + (f", line {line}" if line else "") + (", before image" if sign < 0 else "")
    values = {name: value for name, value in source.items() if not name.startswith(RESERVED_PREFIX)}
    return StackedRow(id_, request, dtp, place, values, *state)

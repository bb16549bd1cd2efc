"""The record, kept in the target's database, of which origin loaded which combinations into a table.

All of a table's holdings are by the same columns: every one that an integration has marked or put in a region.
So any region either contains a holding or is apart from it.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from psycopg import Cursor, sql
from psycopg.sql import Composable, Composed

from engine.origins import Origin
from engine.places import PLACING, Place
from engine.postgres.catalog import Table
from engine.postgres.combinations import Combination
from engine.postgres.folding import COMMA
from engine.postgres.regions import EVERY_ROW
from engine.postgres.session import Session, compose
from engine.regions import Mark, Marks

# A holding stands while `changes`, the loads that in turn added and removed it, is odd: undo takes its load out.
STANDS = sql.SQL("cardinality(changes) % 2 = 1")
# One that was inferred from rows that others may have loaded is enough to refuse a load, but not to clear the rows.
IS_CERTAIN = sql.SQL("(is_whole or not is_inferred)")


class Holding(NamedTuple):
    place: Place
    combination: Combination
    is_certain: bool


class Holdings:
    """Those of one table, for a transaction that has locked it."""

    def __init__(self, session: Session, schema: str, target: Table | None) -> None:
        self.session, self.schema, self.target = session, schema, target
        self.types: dict[str, str] = {}  # of the columns
        self.marks: dict[Mark, str] = {}  # by any integration
        self.complete_since: UUID | None = None  # the load that found the table empty, or emptied it
        self.origins: dict[int, Origin] = {}
        if target:
            self._read()

    @property
    def columns(self) -> list[str]:
        return list(self.types)

    def sql(self, template: str, **parts: Composable) -> Composed:
        """SQL in which {schema} and {target} are this table's, and {standing} is true of its holdings that stand."""
        return compose(
            template,
            schema=sql.Identifier(self.schema),
            target=compose("{}::oid::regclass", sql.Literal(self.target.oid if self.target else 0)),
            standing=compose("{} and {}", of_origins(self.origins), STANDS),
            **parts,
        )

    def run(self, template: str, **parts: Composable) -> Cursor[Any]:
        return self.session.without_nested_loops(self.sql(template, **parts))

    def id_of(self, origin: Origin) -> int:
        for id_, known in self.origins.items():
            if known == origin:
                return id_
        insert = "insert into {schema}.origins (target, origin) values ({target}, {origin}) returning id"
        added: int = self.session.value(self.sql(insert, origin=as_json(origin)))
        self.origins[added] = origin
        return added

    def typed(self, where: Composable = EVERY_ROW) -> Composed:
        """The holdings as a table that has the target's columns, for a region to judge."""
        columns = [
            compose("(combination ->> {})::{} as {}", sql.Literal(name), sql.SQL(type_), sql.Identifier(name))
            for name, type_ in self.types.items()
        ]
        return self.sql(
            # OFFSET keeps the casts away from other tables' holdings.
            "(select {columns} from (select ctid as at, * from {schema}.holdings where {own} and {where} offset 0) h)",
            columns=COMMA.join([sql.SQL("at as _splitdeck_at"), *columns]),
            own=of_origins(self.origins),
            where=where,
        )

    def inside(self, region: Composable) -> Composed:
        """A condition on holdings."""
        return compose("ctid = any(array(select _splitdeck_at from {} t where {}))", self.typed(), region)

    def places(self, marks: Marks, where: Composable) -> dict[str, Place]:
        """Those of the standing holdings, under the keys that `at` takes."""
        query = "select distinct {key} from {schema}.holdings where {standing} and {where}"
        found = self.run(query, key=_place_key(marks), where=where).fetchall()
        return {msgspec.json.encode(key).decode(): Place(self.origins[key[0]], *key[1:]) for (key,) in found}

    @staticmethod
    def at(marks: Marks, keys: Iterable[str]) -> Composed:
        """A condition on holdings."""
        return compose("{} in (select unnest({}::jsonb[]))", _place_key(marks), sql.Literal(list(keys)))

    def first_among(self, combinations: Composable, where: Composable, without: Collection[str] = ()) -> Holding | None:
        """A standing holding with one of the query's combinations, which is run only if there is a holding to find."""
        holdings = self.sql("from {schema}.holdings where {standing} and {where}", where=where)
        if not self.run("select {holdings} limit 1", holdings=holdings).fetchall():
            return None
        compared = compose("combination - {}::text[]", sql.Literal(list(without)))
        query = compose("select {} {} intersect {} order by 1 limit 1", compared, holdings, combinations)
        if not (found := self.session.execute(query).fetchone()):
            return None
        query = compose(
            "select {}, combination, {} as is_certain {} and {} = {} order by is_certain desc, origin limit 1",
            *(_place_key(self.marks), IS_CERTAIN, holdings, compared, as_json(found[0])),
        )
        key, combination, is_certain = self.session.row(query)
        return Holding(Place(self.origins[key[0]], *key[1:]), combination, is_certain)

    def _read(self) -> None:
        query = """select types, marks, complete_since,
                          (select jsonb_object_agg(id, origin)::text from {schema}.origins where target = {target})
                   from {schema}.targets where target = {target}"""
        if found := self.session.execute(self.sql(query)).fetchone():
            types, self.marks, self.complete_since, origins = found
            self.types = dict(types)
            self.origins = msgspec.json.decode(origins or "{}", type=dict[int, Origin])


def of_origins(ids: Iterable[int]) -> Composed:
    """A condition on holdings."""
    return compose("origin = any({}::bigint[])", sql.Literal(list(ids)))


def as_json(value: object) -> Composed:
    return compose("{}::jsonb", sql.Literal(msgspec.json.encode(value).decode()))


def placing_values(marks: Mapping[Mark, str]) -> Composed:
    """The scenario, year and period in `combination`."""
    return COMMA.join(compose("combination ->> {}::text", sql.Literal(marks.get(mark))) for mark in PLACING)


def _place_key(marks: Marks) -> Composed:
    return compose("jsonb_build_array(origin, is_inferred, {})", placing_values(marks))

"""Tells which range a row of the target is in, and whether the filters admit it, as the source would.

The target can answer for numbers and dates. Its text may be in another order, and an enum may be plain text there,
so the source is asked about the values of all other columns.
"""

from collections.abc import Sequence

from psycopg import sql

from engine.errors import LoadError
from engine.layout import RESERVED_PREFIX
from engine.postgres.catalog import Table
from engine.postgres.predicates import where
from engine.postgres.session import Session, compose
from engine.replication.clauses import conjuncts
from engine.replication.log import range_of
from engine.replication.plan import ReplicationPlan
from engine.replication.shape import Shape
from engine.slices import And, Slice, columns_of

_PLACE = sql.Identifier(f"{RESERVED_PREFIX}place")
_COLLATIONS = """
    select attname, nspname, collname from pg_attribute
    join pg_collation c on c.oid = attcollation join pg_namespace n on n.oid = collnamespace where attrelid = %s
"""


def range_if(admitted: Slice, number: sql.Composable) -> sql.Composed:
    return compose("(case when {} then {} end)", where(admitted), number)


class Placing:
    def __init__(self, session: Session, plan: ReplicationPlan, shape: Shape, source: Table, target: Table) -> None:
        deciding = list(dict.fromkeys([*columns_of(plan.admitted), *filter(None, [plan.range_column])]))
        if lacking := [name for name in deciding if name not in shape.names]:
            raise LoadError(f'The filters or ranges use "{lacking[0]}", which the target lacks. Adopt it first.')
        self._session, self._source = session, source
        self.asked = [name for name in deciding if not _compares_alike(source, target, name)]
        self._collations = {name: (schema, it) for name, schema, it in session.execute(_COLLATIONS, [source.oid])}

        def share(is_asked: bool) -> sql.Composed:
            tests = (it for it in conjuncts(plan.admitted) if (columns_of(it)[0] in self.asked) == is_asked)
            decides_range = (plan.range_column in self.asked) == is_asked
            return range_if(And(tuple(tests)), range_of(plan) if decides_range else sql.Literal(1))

        # Each gives NULL for a row that it rules out. The one that does not decide the range gives 1.
        self.in_target, self._in_source = share(is_asked=False), share(is_asked=True)

    def ranges(self, rows: Sequence[tuple[int | None, list[str | None]]]) -> list[int | None]:
        """Gets what `in_target` said of each row, and its texts of the `asked` columns."""
        if not (self.asked and rows):
            return [number for number, _ in rows]
        distinct = list({tuple(values) for _, values in rows})
        columns = [compose("{}::text[]", sql.Literal(list(column))) for column in zip(*distinct, strict=True)]
        query = compose(
            """select {answer} from (select {typed}, {place} from unnest({columns}) with ordinality
                                     as spelled({names}, {place})) typed order by {place}""",
            answer=self._in_source,
            typed=sql.SQL(", ").join(map(self._typed, self.asked)),
            columns=sql.SQL(", ").join(columns),
            names=sql.SQL(", ").join(map(sql.Identifier, self.asked)),
            place=_PLACE,
        )
        answers = dict(zip(distinct, (answer for (answer,) in self._session.execute(query)), strict=True))
        return [number and (answer := answers[tuple(values)]) and max(number, answer) for number, values in rows]

    def _typed(self, name: str) -> sql.Composed:
        column, type_ = sql.Identifier(name), self._source.columns[name].type.sql
        value = compose("{}::{}", column, sql.SQL(type_))
        if self._session.info.server_version >= 160_000:  # the target may hold a label that has since been renamed
            value = compose("case when pg_input_is_valid({}, {}) then {} end", column, sql.Literal(type_), value)
        if name in self._collations:
            value = compose("({}) collate {}", value, sql.Identifier(*self._collations[name]))
        return compose("{} as {}", value, column)


def _compares_alike(source: Table, target: Table, name: str) -> bool:
    type_ = source.columns[name].type
    return type_ == target.columns[name].type and (type_.kind not in ("text", "other") or type_.sql == "uuid")

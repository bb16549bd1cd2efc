"""Finds a row's partition in SQL. Trying 50 partitions in turn would cost more than copying the row."""

import json
from collections.abc import Sequence

from psycopg import sql

from engine.partitioned.criteria import Criteria, Types, united_by_column
from engine.postgres.predicates import where
from engine.postgres.session import compose
from engine.slices import Members, Or, Slice


def route(slices: Sequence[Slice], numbers: Sequence[int], types: Types) -> sql.Composable:
    """Rest comes last, and its own slice is not read."""
    named = [Criteria.of(each, types) for each in slices[:-1]]

    def among(first: int, end: int) -> sql.Composable:
        if end - first == 1:
            return compose("{}::integer", sql.Literal(numbers[first]))
        middle = (first + end) // 2
        test = where(_any_of(named[first:middle], types))
        return compose("(case when {} then {} else {} end)", test, among(first, middle), among(middle, end))

    return _looked_up(named, numbers, types) or among(0, len(slices))


def _looked_up(named: Sequence[Criteria], numbers: Sequence[int], types: Types) -> sql.Composable | None:
    """Where all criteria are lists of one column's texts, a JSON object gives the partition in one step."""
    columns = {column for each in named for column in each.sets}
    if len(columns) != 1 or types[column := min(columns)].kind != "text" or not all(each.sets for each in named):
        return None
    by_value: dict[str | None, int] = {}
    for criteria, number in zip(named, numbers, strict=False):
        for piece in criteria.sets[column].pieces(column):
            if not isinstance(piece, Members):
                return None
            by_value |= dict.fromkeys(piece.values, number)
    of_null = by_value.pop(None, numbers[-1])
    return compose(
        "(case when {0} is null then {1} else coalesce(({2}::jsonb -> {0}::text)::integer, {3}) end)",
        sql.Identifier(column),
        *map(sql.Literal, (of_null, json.dumps(by_value, ensure_ascii=False), numbers[-1])),
    )


def _any_of(criteria: Sequence[Criteria], types: Types) -> Slice:
    """Values of one column become one list, which PostgreSQL hashes, and adjacent ranges become one range."""
    joined = [values.slice(column) for column, values in united_by_column(criteria, types).items()]
    return Or((*joined, *(each.slice for each in criteria if len(each.sets) != 1)))

"""A replication's filters and ranges as SQL for people to read."""

from psycopg import sql

from engine.postgres.predicates import where
from engine.replication.plan import ReplicationPlan
from engine.slices import And, Members, Not, Or, Slice, columns_of


def where_clauses(plan: ReplicationPlan, filter: Slice) -> list[str]:
    """Of each range. Empty where every row is read."""
    return [_spelled(And((filter, rows))) for rows in plan.ranges.values()]


def conjuncts(predicate: Slice) -> list[Slice]:
    match predicate:
        case And(parts) | Or((_,) as parts):
            return [each for part in parts for each in conjuncts(part)]
        case _:
            return [predicate]


def _spelled(predicate: Slice) -> str:
    """With only the brackets that matter."""
    match conjuncts(predicate):
        case [Or(parts)]:
            return " or ".join(f"({it})" if " and " in it else it for it in map(_spelled, parts))
        case [Not(Members(column, (None,)))]:
            return f"{sql.Identifier(column).as_string()} is not null"
        case [Not(Or((Members(column, (None,)), test)))] if columns_of(test) == [column]:
            return f"not ({_spelled(test)})"
        case [Not(part)]:
            return f"({_spelled(part)}) is not true"
        case [test]:
            text = where(test).as_string()
            return text[1:-1] if text.startswith("(") else text
        case parts:
            return " and ".join(f"({_spelled(it)})" if isinstance(it, Or) else _spelled(it) for it in parts)

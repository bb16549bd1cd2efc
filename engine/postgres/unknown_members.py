"""Finds the values of a table's bound columns that their dimensions lack, without reading its rows out."""

from psycopg import sql

from engine.bindings import MAX_EXAMPLES, Binding, Unknown, beside_members
from engine.errors import DataError
from engine.plan import LoadPlan
from engine.postgres.session import compose
from engine.postgres.source import Snapshot
from engine.slices import And, Members, Not, Slice


def check_members(plan: LoadPlan, source: Snapshot, passes_through: bool) -> list[str]:
    """Returns what to tell of those that a member filter leaves out. Without such a filter they are an error, which
    is raised here only if nothing else will look at the rows."""
    notices = []
    for binding in plan.bindings:
        if binding.filters:
            rows = beside_members(plan.filter, plan.bindings, plan.hierarchies)
            if unknown := _unknown(plan, binding, source, rows):
                notices.append(binding.left_out(unknown))
        elif passes_through and (unknown := _unknown(plan, binding, source, plan.filter)):
            raise DataError(f"{source.source.table}: {binding.refusal(unknown)}")
    return notices


def _unknown(plan: LoadPlan, binding: Binding, source: Snapshot, rows: Slice) -> Unknown | None:
    is_member = Members(binding.column, tuple(plan.hierarchies[binding.dimension].originals), as_text=True)
    values = compose('{}::text collate "C", sum(count(*)) over ()', sql.Identifier(binding.column))
    query = source.select(values, And((rows, Not(is_member))), None, ())
    query += compose(" group by 1 order by count(*) desc, 1 limit {}", sql.Literal(MAX_EXAMPLES + 1))
    found = source.session.execute(query).fetchall()
    return Unknown(int(found[0][1]), tuple(value for value, _ in found)) if found else None

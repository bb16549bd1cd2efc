"""Binds dimensions to a load's columns: by name when the run starts, and to their members at the load's turn."""

from msgspec import structs

from engine.bindings import Binding
from engine.plan import LoadPlan
from engine.slices import And
from integrations.dimensions.store import filled_hierarchy
from integrations.source_spec import Source
from runs.runnables import AT_TURN


def bindings(source: Source) -> tuple[Binding, ...]:
    return tuple(_binding(source, column, dimension) for column, dimension in source.dimensions.items())


def with_hierarchies(plan: LoadPlan) -> LoadPlan:
    """Joins each binding's members to the filter. Until now they stood apart, for a split to replace."""
    names = dict.fromkeys([*(each.dimension for each in plan.bindings), *plan.validations.values()])
    if not names:
        return plan
    hierarchies = {name: filled_hierarchy(name, plan.key_date) for name in names}
    settled = tuple(each.settled(hierarchies[each.dimension]) for each in plan.bindings)
    rows = [each.rows(hierarchies[each.dimension]) for each in settled]
    filter = And((plan.filter, *rows)) if rows else plan.filter
    return structs.replace(plan, hierarchies=hierarchies, bindings=settled, filter=filter)


def _binding(source: Source, column: str, dimension: str) -> Binding:
    filters = [each for each in source.filters if each.column == column]
    conditions = [condition for each in filters for condition in each.conditions]
    return Binding(
        column,
        dimension,
        source.extract,
        tuple(each.member_expressions for each in filters if each.member_expressions),
        tuple(value for each in conditions if each.op.lower() in ("=", "in") for value in each.values),
    )


AT_TURN.append(with_hierarchies)

"""Fits a Smart Split to the integration that it cuts."""

from msgspec import structs

from console.errors import RefusedError
from engine.errors import LoadError
from engine.plan import LoadPlan, Split
from engine.split_methods.periods import METHODS_OF
from integrations.dimensions.store import filled_hierarchy
from integrations.pov.source_periods import gives_periods
from integrations.spec import Integration


def has_calendar(integration: Integration) -> bool:
    return gives_periods(integration.source) or integration.is_standard


def fitted(integration: Integration, split: Split | None) -> tuple[Integration, Split | None]:
    if not split:
        return integration, None
    source, column = integration.source, split.dimension
    hierarchy = source.dimensions.get(column)
    split = structs.replace(split, hierarchy=hierarchy, by_calendar=column in METHODS_OF and has_calendar(integration))
    if not hierarchy and (split.method == "function" or split.qualified_names):
        what = "Member functions" if split.method == "function" else "Qualified names"
        raise RefusedError(
            f'{what} need a hierarchy, and "{integration.name}" binds none to the source column "{column}".',
            "dimension",
        )
    if split.method == "function":  # its members take the place of the base filter on that column
        source = structs.replace(
            source,
            filters=tuple(each for each in source.filters if each.column != column),
            dimensions={other: name for other, name in source.dimensions.items() if other != column},
        )
        split = structs.replace(split, extract=source.extract)
    return structs.replace(integration, source=source), split


def with_function_members(plan: LoadPlan) -> LoadPlan:
    """At the load's turn, since an earlier job may load the hierarchy."""
    split = plan.split
    if not (split and split.hierarchy and split.method == "function"):
        return plan
    hierarchy = filled_hierarchy(split.hierarchy)
    taken = {}
    for label, expression in split.values.items():
        try:
            taken[label] = tuple(hierarchy.select(expression, split.extract))
        except LoadError as error:
            raise LoadError(f'The split\'s "{label}": {error}') from None
    hierarchies = plan.hierarchies | {split.hierarchy: hierarchy}
    return structs.replace(plan, split=structs.replace(split, taken=taken), hierarchies=hierarchies)

"""Checks that values are members of their dimension."""

from collections.abc import Callable

import polars as pl

from engine.hierarchy import Hierarchy
from engine.plan import LoadPlan
from engine.rows.values import Values


def validated(plan: LoadPlan, columns: dict[str, Values]) -> dict[str, Values]:
    """The target's columns, with a fault wherever a validated one holds no place for data."""
    checked = {
        column: _refusing(columns[column], plan.hierarchies[dimension], plan.allow_parents)
        for column, dimension in plan.validations.items()
        if column in columns
    }
    return columns | checked


def _refusing(values: Values, hierarchy: Hierarchy, allow_parents: bool) -> Values:
    def fault(name: str | None) -> str | None:
        if name is None or name not in hierarchy.originals:
            return _lacking(hierarchy, name)
        if hierarchy.originals[name].calculated:
            return f'is a calculated member of the dimension "{hierarchy.name}", so it takes no data'
        if not (allow_parents or hierarchy.is_level0(name)):
            return f'is a parent in the dimension "{hierarchy.name}", and only level 0 members take data'
        return None

    return _with_faults(values, fault)


def _lacking(hierarchy: Hierarchy, name: str | None) -> str:
    if name is None:
        return f'a member of the dimension "{hierarchy.name}" is required'
    return f'is not a member of the dimension "{hierarchy.name}"'


def _with_faults(values: Values, fault: Callable[[str | None], str | None]) -> Values:
    texts = values.texts.cast(pl.String)
    faults = {name: found for name in texts.unique().to_list() if (found := fault(name))}
    if not faults:
        return values
    of_rows = texts.replace_strict(list(faults), list(faults.values()), default=None, return_dtype=pl.String)
    return values.refusing([(of_rows.is_not_null(), of_rows)])

"""Checks that values are members of their dimension."""

from collections.abc import Callable, Sequence

import polars as pl

from engine.bindings import Binding
from engine.hierarchy import Hierarchy
from engine.layout import Field
from engine.plan import LoadPlan
from engine.rows.values import Values


def validated(plan: LoadPlan, columns: dict[str, Values], fields: Sequence[Field]) -> dict[str, Values]:
    """The target's columns, with a fault wherever a validated one holds no place for data."""
    checked = {}
    for field in fields:
        if dimension := plan.validations.get(field.name):
            is_padded = field.type.sql.startswith("character(")
            hierarchy = plan.hierarchies[dimension]
            checked[field.name] = _refusing(columns[field.name], hierarchy, plan.allow_parents, is_padded)
    return columns | checked


def among_members(plan: LoadPlan, package: pl.DataFrame) -> dict[str, Values]:
    """The bound source columns that have no member filter, with a fault wherever the dimension lacks the value."""
    return {
        each.column: _among(package[each.column], each, plan.hierarchies[each.dimension])
        for each in plan.bindings
        if not each.filters
    }


def _among(texts: pl.Series, binding: Binding, hierarchy: Hierarchy) -> Values:
    def fault(name: str | None) -> str | None:
        bare = name and name.rstrip(" ")  # a character(n) column is padded
        if bare in binding.selected_set:
            return None
        if name in hierarchy.originals:  # only among kept rows, which the filter does not see again
            return f'is a parent in the dimension "{hierarchy.name}", and is not extracted'
        return _lacking(hierarchy, name)

    return _with_faults(Values(texts), fault)


def member_fault(hierarchy: Hierarchy, name: str | None, allow_parents: bool) -> str | None:
    """Why it takes no data, if it does not."""
    if name is None or name not in hierarchy.originals:
        return _lacking(hierarchy, name)
    if hierarchy.originals[name].calculated:
        return f'is a calculated member of the dimension "{hierarchy.name}", so it takes no data'
    if not (allow_parents or hierarchy.is_level0(name)):
        return f'is a parent in the dimension "{hierarchy.name}", and only level 0 members take data'
    return None


def _refusing(values: Values, hierarchy: Hierarchy, allow_parents: bool, is_padded: bool) -> Values:
    def fault(name: str | None) -> str | None:
        return member_fault(hierarchy, name.rstrip(" ") if name and is_padded else name, allow_parents)

    return _with_faults(values, fault)


def _lacking(hierarchy: Hierarchy, name: str | None) -> str:
    if name is None:
        return f'a member of the dimension "{hierarchy.name}" is required'
    spelled = hierarchy.spellings.get(name.strip().casefold())
    return f'is not a member of the dimension "{hierarchy.name}"' + (f', which has "{spelled}"' if spelled else "")


def _with_faults(values: Values, fault: Callable[[str | None], str | None]) -> Values:
    texts = values.texts.cast(pl.String)
    faults = {name: found for name in texts.unique().to_list() if (found := fault(name))}
    if not faults:
        return values
    of_rows = texts.replace_strict(list(faults), list(faults.values()), default=None, return_dtype=pl.String)
    return values.refusing([(of_rows.is_not_null(), of_rows)])

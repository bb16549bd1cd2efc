"""What a plan does to its rows, as far as that can be told without reading any."""

from collections.abc import Sequence

from engine.layout import Field
from engine.plan import LoadPlan


def passes_through(plan: LoadPlan, fields: Sequence[Field]) -> bool:
    """Whether there is nothing to convert, compute, map, validate or keep."""
    return not (plan.standard or plan.needs_rows or needs_periods(plan, fields)) and all(
        field.passes_through for field in fields
    )


def columns_read(plan: LoadPlan, fields: Sequence[Field]) -> list[str]:
    """The source columns from which the loaded rows and their periods are made."""
    named = [name for field in fields for name in field.sources]
    return list(dict.fromkeys([*named, *plan.checked_columns, *(plan.pov.source_columns if plan.pov else ())]))


def needs_periods(plan: LoadPlan, fields: Sequence[Field]) -> bool:
    """Whether a row without a period cannot be loaded."""
    is_kept_by_period = bool(plan.standard and plan.pov and plan.pov.source_columns)
    return is_kept_by_period or any(field.holds_period for field in fields)

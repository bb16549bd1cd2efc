"""The proof that part of a load is safe: its children own disjoint target rows, and repeating one is harmless.

A row's child follows from some of its source values. Where those reach the target as distinct as they were, in
columns by which the export mode finds its rows, no child can touch another's.
"""

import re
from collections.abc import Sequence

from engine.checks import Balance, ControlTotal
from engine.errors import LoadError
from engine.expressions import VARIABLE, variables_in
from engine.layout import Field
from engine.mappings import column_named
from engine.plan import Column, LoadPlan, Split
from engine.postgres.catalog import Table
from engine.pov import Period
from engine.regions import derived_columns
from engine.sources import StreamedSource
from engine.split_methods.periods import PERIOD
from engine.standard import mode_title
from engine.types import ColumnType

_PLAIN_SPELLINGS = {"integer": r"[1-9][0-9]*", "date": r"[0-9]{4}-[0-9]{2}-[0-9]{2}"}


class UnsafePartError(LoadError):
    def __init__(self, plan: LoadPlan, reason: str) -> None:
        what = f"{plan.part.name} cannot run alone" if plan.part else "Children cannot be published as they finish"
        super().__init__(f"{what}. {reason}")
        self.reason = reason


def split_into_parts(plan: LoadPlan) -> Split | None:
    """None for a load that is published whole, and so needs no proof."""
    return plan.part.split if plan.part else plan.split if plan.split and plan.split.publish_each else None


def owning_columns(plan: LoadPlan) -> list[Column]:
    """The loaded columns that say which child a target row belongs to. This is what the definitions alone prove."""
    split = split_into_parts(plan)
    assert split
    if reason := _against_the_load(plan, split):
        raise UnsafePartError(plan, reason)
    owners = _period_columns(plan, split) if split.by_calendar else [_carrier(plan, name) for name in split.columns]
    for check in plan.checks:
        if not isinstance(check, Balance):
            what = "control total" if isinstance(check, ControlTotal) else "row count check"
            raise UnsafePartError(plan, f"The integration's {what} judges the whole load, not a part of it.")
        if missing := [column.name for column in owners if column.name not in check.by]:
            reason = f'The balance check is not per "{missing[0]}", so it adds up the rows of several children.'
            raise UnsafePartError(plan, reason)
    for column in owners:
        if isinstance(plan.source, StreamedSource) and column.type and column.source:
            _check_type(plan, column, column.type.kind == "text", column.type)
    return owners


def prove(plan: LoadPlan, fields: Sequence[Field], target: Table | None) -> None:
    """The whole proof, with the types that the source and the target really have."""
    if not split_into_parts(plan):
        return
    for column in owning_columns(plan):
        field = next(each for each in fields if each.name == column.name)
        is_text = field.read_as.kind == field.type.kind == "text"
        is_padded = re.match(r"character\(", field.type.sql) and field.type != field.source_type
        is_exact = (field.passes_through or is_text) and not is_padded
        _check_type(plan, column, is_exact, field.type if is_text or field.read_as.kind == "text" else field.read_as)
        if not _has_one_spelling(field, target):
            raise UnsafePartError(
                plan,
                f'The target column "{field.name}" takes different spellings as one value, because of its type '
                f"({field.type.sql}) or its collation. So two children could meet in one row.",
            )


def _against_the_load(plan: LoadPlan, split: Split) -> str:
    if plan.related:
        return "Related tables are published together, as a whole."
    if plan.standard:
        return (
            "Standard mode keeps, replaces and undoes a point of view's rows as a whole. "
            "To load less, run the integration for fewer periods."
        )
    if plan.mode not in ("merge", "replace"):
        return f"With {mode_title(plan.mode)}, a child that is repeated would count its rows twice."
    if plan.clears_first:
        return "The Clear job before it commits together with the whole load."
    if plan.mode == "replace" and plan.target.region == "all":
        return "Replace clears the whole table, so each child would clear the rows of the others."
    if split.method == "auto" and not split.cut_by:
        return "Auto may cut a member by any second column. Name that column, and make it part of the key."
    return ""


def _carrier(plan: LoadPlan, source: str) -> Column:
    loaded = (
        [column for column in plan.columns if source in column.sources] if plan.columns else [Column(source, source)]
    )
    if not loaded:
        raise UnsafePartError(
            plan,
            f'"{source}" is not loaded, so several children can feed the same target row, '
            "and one by itself would overwrite what the others gave.",
        )
    reasons = [_changes(plan, column) or _not_found_by(plan, column) for column in loaded]
    if all(reasons):
        raise UnsafePartError(plan, reasons[0])
    return loaded[reasons.index("")]


def _changes(plan: LoadPlan, column: Column) -> str:
    if column_named(column.name, plan.mappings):
        how = "has mapping rules"
    elif column.credit or column.expressions:
        how = "is computed"
    elif plan.currency and column.name == plan.currency.column:
        how = "is converted to one currency"
    else:
        return ""
    return f'"{column.name}" {how}, which can bring the rows of two children together.'


def _not_found_by(plan: LoadPlan, column: Column) -> str:
    if plan.mode == "replace" and column.name not in derived_columns(plan.target.region):
        return (
            f'The clear region does not take "{column.name}" from the loaded rows, '
            "so each child would clear rows of the others."
        )
    if plan.target.key and column.name not in plan.target.key:
        return f'"{column.name}" is not part of the key, so one child could overwrite the rows of another.'
    return ""


def _period_columns(plan: LoadPlan, split: Split) -> list[Column]:
    """Constants that spell each child's periods in a way of its own, or else the source's period columns."""
    assert plan.pov
    constants = [column for column in plan.columns if variables_in(column.value) & {"PERIOD", "YEAR"}]
    usable = [column for column in constants if not (_changes(plan, column) or _not_found_by(plan, column))]
    children: dict[tuple[str, ...], str] = {}
    reason = next(filter(None, (_changes(plan, it) or _not_found_by(plan, it) for it in constants)), "")
    for period in plan.pov.periods if usable else ():
        child = period.name if split.dimension == PERIOD else period.year
        if (other := children.setdefault(tuple(_spelled(it, period) for it in usable), child)) != child:
            reason = reason or f"The target spells {other} and {child} alike. Load $PERIOD and $YEAR into its key."
            usable = []
            break
    if usable:
        return usable
    try:
        return [_carrier(plan, name) for name in plan.pov.source_columns]
    except UnsafePartError as error:
        raise UnsafePartError(plan, reason or error.reason) from None


def _spelled(column: Column, period: Period) -> str:
    known = {"PERIOD": period.target, "YEAR": period.year}
    return VARIABLE.sub(lambda found: known.get(found[1], found[0]), column.value or "")


def _check_type(plan: LoadPlan, column: Column, is_exact: bool, type_: ColumnType) -> None:
    split, pov = split_into_parts(plan), plan.pov
    if split and split.by_calendar and pov:
        if not column.source and (plain := _PLAIN_SPELLINGS.get(type_.kind)):
            is_exact = all(re.fullmatch(plain, _spelled(column, period)) for period in pov.periods)
        # However a day is spelled, it is in one period.
        is_exact |= column.source == pov.date_column and type_.kind == "date"
    if not is_exact:
        raise UnsafePartError(
            plan,
            f'"{column.name}" is converted to {type_.sql}, which can make one value of two, such as 010 and 10. '
            "Load it as text, or as the type that a PostgreSQL source gives it.",
        )


def _has_one_spelling(field: Field, target: Table | None) -> bool:
    if target:
        return target.columns[field.name].equal_means_same_text
    is_unscaled = field.type.kind == "decimal" and field.type.scale is None
    return field.type.sql == "uuid" or not (is_unscaled or field.type.kind in ("float", "other"))

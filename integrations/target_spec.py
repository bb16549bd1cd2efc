"""An integration's target."""

from connections.spec import ConnectionName, database
from console.errors import RefusedError, refusing
from console.kinds import Name, Spec
from engine import plan
from engine.layout import check_name
from engine.plan import ExportMode
from engine.postgres.catalog import split_name
from engine.regions import Mark
from engine.sources import Database, Secret
from engine.types import ColumnType
from integrations.column_spec import Column
from integrations.currency.spec import RateTableName
from integrations.dimensions.spec import DimensionName
from integrations.region_spec import ClearRegion, all_marks, check_region, entries, region_plan

CONSOLE = Database("Splitdeck", {}, Secret(""))  # where members and rates go; nothing connects to it by this


class Target(Spec, frozen=True, kw_only=True):
    connection: ConnectionName | None = None
    table: Name = ""
    dimension: DimensionName | None = None  # in place of a table, to load its members
    rates: RateTableName | None = None  # or to load exchange rates
    key: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    marks: dict[Mark, Name] = {}
    clear_region: ClearRegion = ()
    allow_empty: bool = False
    allow_clearing_others: bool = False
    dimensions: dict[str, DimensionName] = {}  # that columns are validated against
    allow_parents: bool = False

    @property
    def is_table(self) -> bool:
        return not (self.dimension or self.rates)


def full_name(name: str) -> tuple[str, str]:
    schema, table = split_name(name)
    return schema or "public", table


def check_mode(target: Target, columns: tuple[Column, ...], mode: ExportMode) -> None:
    """A job card or a run can choose another mode than the integration's own, so this stands apart."""
    if not target.is_table:
        if mode not in ("merge", "replace"):
            raise RefusedError("Members and exchange rates are loaded by Merge or Replace.", "export_mode")
        return
    if mode in ("merge", "accumulate", "subtract") and not target.key:
        raise RefusedError(f"{mode.title()} needs a key: the columns that tell target rows apart.", "target.key")
    if mode in ("accumulate", "subtract") and not target.amounts:
        raise RefusedError(f"{mode.title()} needs at least one amount column.", "target.amounts")
    if mode == "replace" and not (target.clear_region or all_marks(target.marks, columns)):
        raise RefusedError(
            "Replace needs a clear region: marked columns, columns whose values it clears, or the whole table (all).",
            "target.clear_region",
        )


def check_target(target: Target, columns: tuple[Column, ...]) -> None:
    with refusing("target.table"):
        for part in target.table.split(".", 1):
            check_name(part, "table")
    check_region(target.clear_region, target.dimensions, "target.clear_region")
    region, marked = [entry.column for entry in entries(target.clear_region)], [*target.marks.values()]
    types = {column.name: column.type for column in columns}
    for key, listed in {"key": target.key, "amounts": target.amounts, "marks": marked, "clear_region": region}.items():
        for name in listed:
            if listed.count(name) > 1:
                raise RefusedError(f'"{name}" is listed twice.', f"target.{key}")
            if columns and name not in types:
                raise RefusedError(f'"{name}" is not one of the columns: {", ".join(types)}.', f"target.{key}")
    for name in target.amounts:
        if name in target.key or name in region or name in marked:
            reason = f'The amount "{name}" cannot be marked, or be part of the key or clear region.'
            raise RefusedError(reason, "target.amounts")
        if not ColumnType.declared(types.get(name) or "decimal").is_exact_number:
            raise RefusedError(f'The amount "{name}" must be a decimal or integer column.', "target.amounts")


def target_plan(target: Target, columns: tuple[Column, ...]) -> plan.Target:
    if not target.connection:
        return plan.Target(CONSOLE, target.dimension or target.rates or "")
    return plan.Target(
        database(target.connection),
        target.table,
        target.key,
        target.amounts,
        region_plan(target.clear_region, target.dimensions),
        target.allow_empty,
        all_marks(target.marks, columns),
        target.allow_clearing_others,
    )

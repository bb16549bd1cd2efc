"""Turns an integration into the engine's frozen plan."""

from collections.abc import Mapping

from connections.spec import database
from console import definitions
from console.errors import RefusedError
from engine import plan
from engine.types import ColumnType
from integrations.filters import predicate
from integrations.modes import EXPORT_MODES, export_mode
from integrations.spec import INTEGRATION, Column, Integration, Source, Target, check_mode
from runs.runnables import Runnable, StepPlan, Variable, register

EXPORTMODE = Variable(
    "EXPORTMODE",
    "Export mode",
    "For this run only. A job card that has its own mode keeps it.",
    choices={mode: mode.title() for mode in EXPORT_MODES},
    when_empty="As the integration says",
)
VARIABLES = {variable.name: variable for variable in (EXPORTMODE,)}


def load_plan(integration: Integration, mode: str | None = None, split: plan.Split | None = None) -> plan.LoadPlan:
    """`mode` overrides the integration's own export mode."""
    chosen = export_mode(mode or integration.export_mode)
    check_mode(integration.target, chosen)
    return plan.LoadPlan(
        integration.name,
        source_plan(integration.source),
        target_plan(integration.target),
        chosen,
        column_plans(integration.columns),
        predicate(integration.source.filters),
        split,
    )


def source_plan(source: Source) -> plan.Source:
    if source.connection and source.table:
        return plan.TableSource(database(source.connection), source.table, source.max_rows_per_query)
    return plan.FileSource(
        source.files or "", source.separator, source.encoding, source.decimal_mark, source.date_order, source.total_rows
    )


def target_plan(target: Target) -> plan.Target:
    return plan.Target(
        database(target.connection), target.table, target.key, target.amounts, target.clear_region, target.allow_empty
    )


def column_plans(columns: tuple[Column, ...]) -> tuple[plan.Column, ...]:
    return tuple(
        plan.Column(
            column.name, column.source or column.name, ColumnType.declared(column.type) if column.type else None
        )
        for column in columns
    )


def check_variables(variables: Mapping[str, str]) -> None:
    for name in variables:
        if name not in VARIABLES:
            raise RefusedError(f'"{name}" is not a variable. Use {", ".join(VARIABLES)}.')


def _steps(name: str, variables: Mapping[str, str]) -> StepPlan:
    check_variables(variables)
    return StepPlan("load", name, load=load_plan(definitions.get(INTEGRATION, name), variables.get("EXPORTMODE")))


register(Runnable(INTEGRATION, _steps, variables=lambda _: (EXPORTMODE,)))

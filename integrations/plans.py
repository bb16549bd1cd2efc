"""Turns an integration into the engine's frozen plan."""

from collections.abc import Mapping

from console import definitions
from console.errors import RefusedError
from engine import plan
from integrations.column_spec import column_plans
from integrations.dimensions.binding import bindings
from integrations.filters import predicate
from integrations.modes import EXPORT_MODES, export_mode
from integrations.source_spec import source_plan
from integrations.spec import INTEGRATION
from integrations.target_spec import check_mode, target_plan
from runs.runnables import HIDDEN, Runnable, StepPlan, Variable, register

EXPORTMODE = Variable(
    "EXPORTMODE",
    "Export mode",
    "For this run only. A job card that has its own mode keeps it.",
    choices={mode: mode.title() for mode in EXPORT_MODES},
    when_empty="As the integration says",
)
VARIABLES = {variable.name: variable for variable in (EXPORTMODE,)}


def step_plan(
    key: str, title: str, name: str, variables: Mapping[str, str], split: plan.Split | None = None
) -> StepPlan:
    """The step that runs an integration, alone or as a job. An unset variable means the integration's own setting."""
    return StepPlan(key, title, load_plan(name, variables, split))


def load_plan(name: str, variables: Mapping[str, str], split: plan.Split | None = None) -> plan.LoadPlan:
    definition = definitions.find(INTEGRATION, name)
    integration = definitions.read(INTEGRATION, definition)
    chosen = export_mode(variables.get("EXPORTMODE") or integration.export_mode)
    check_mode(integration.target, chosen)
    return plan.LoadPlan(
        integration.name,
        source_plan(integration.source),
        target_plan(integration.target),
        chosen,
        column_plans(integration.columns),
        predicate(integration.source.filters),
        split,
        identity=str(definition.key),
        bindings=bindings(integration.source),
        validations=integration.target.dimensions,
        allow_parents=integration.target.allow_parents,
    )


def check_variables(variables: Mapping[str, str]) -> None:
    for name in variables:
        if name not in VARIABLES and not name.startswith(HIDDEN):
            raise RefusedError(f'"{name}" is not a variable. Use {", ".join(VARIABLES)}.')


def _steps(name: str, variables: Mapping[str, str]) -> StepPlan:
    check_variables(variables)
    return step_plan("load", name, name, variables)


register(Runnable(INTEGRATION, _steps, variables=lambda _: (EXPORTMODE,)))

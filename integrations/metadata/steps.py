"""The steps that load members or exchange rates, alone or ahead of a load."""

from dataclasses import replace

from console.errors import RefusedError
from integrations.metadata.members import LoadMembers
from integrations.metadata.rates import LoadRates
from integrations.spec import Integration
from runs.runnables import StepPlan


def check_splittable(integration: Integration) -> None:
    if not integration.target.is_table:
        raise RefusedError(
            f'"{integration.name}" loads {"members" if integration.target.dimension else "exchange rates"}, which are '
            "checked and stored as a whole, so it cannot be split. Use the job type Integration.",
            "integration",
        )


def as_action(step: StepPlan, integration: Integration) -> StepPlan:
    assert step.load
    kind = LoadMembers if integration.target.dimension else LoadRates
    return replace(step, load=None, action=kind(integration=integration.name, load=step.load))


def after_rates(step: StepPlan, rates: StepPlan) -> StepPlan:
    """The load keeps its key, by which its job card and a retry know it."""
    return StepPlan(
        f"{step.key} with rates", step.title, steps=(replace(rates, redone_with=step.key), step), indivisible=True
    )

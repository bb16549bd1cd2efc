"""Turns an integration into the engine's frozen plan."""

from collections.abc import Mapping

from msgspec import structs

from console import definitions
from console.errors import RefusedError
from engine import plan
from engine.pool.plans import source_of
from integrations.check_spec import check_plans, refuse_missing_totals
from integrations.children.slices import FILES, SLICE, ChildSlice, refuse_unsafe_parts
from integrations.column_spec import calendar_for, column_plans
from integrations.currency.conversion import conversion_plan
from integrations.dimensions.binding import bindings
from integrations.filters import predicate
from integrations.locations.spec import mapping_plans
from integrations.locks import refuse_locked, with_locks
from integrations.metadata.steps import after_rates, as_action, check_splittable
from integrations.pool.spec import pool_plan
from integrations.pov.defaults import POV_VARIABLE, hidden_variables
from integrations.pov.plans import modes_of, settle
from integrations.pov.variables import EXPORTMODE, IMPORTMODE, LABELS, applicable, asked_for, check_variables
from integrations.related_spec import check_related_modes, related_integrations
from integrations.source_spec import source_plan
from integrations.spec import INTEGRATION, Integration
from integrations.splits import fitted, with_function_members
from integrations.target_plans import with_region_members, with_surroundings
from integrations.target_spec import target_plan
from runs.runnables import (
    AT_TURN,
    BEFORE_PUBLISHING,
    BEFORE_STARTING,
    CIRCUMSTANCES,
    Runnable,
    StepPlan,
    Variable,
    register,
)


def step_plan(
    key: str,
    title: str,
    name: str,
    variables: Mapping[str, str],
    split: plan.Split | None = None,
    own: Mapping[str, str] | None = None,
    files: str | None = None,
    rates: str | None = None,
) -> StepPlan:
    """The step that runs an integration, alone or as a job. An unset variable means the integration's own setting.

    `variables` are meant for many jobs, so one that does not apply is only noted. One of its `own` is refused.
    """
    integration = definitions.get(INTEGRATION, name)
    applied, notes = applicable(integration, variables, own or {})
    load = load_plan(name, applied, split)
    if files:
        load = structs.replace(load, source=source_plan(structs.replace(integration.source, files=files)))
        related = (structs.replace(each, source=structs.replace(source_of(each), path=files)) for each in load.related)
        load = structs.replace(load, related=tuple(related), pool=pool_plan(integration, files))
    if split:
        kept = {name: applied[name] for name in (*LABELS, POV_VARIABLE) if name in applied}
        load = structs.replace(load, variables=kept | ({FILES: files} if files else {}))
    step = StepPlan(key, title, load, notes=notes)
    if rates := rates or integration.extract_rates:
        circumstances = {name: value for name, value in applied.items() if name not in (IMPORTMODE, EXPORTMODE)}
        return after_rates(step, step_plan(f"{key} rates", rates, rates, circumstances))
    return step if integration.target.is_table else as_action(step, integration)


def load_plan(name: str, variables: Mapping[str, str], split: plan.Split | None = None) -> plan.LoadPlan:
    definition = definitions.find(INTEGRATION, name)
    return planned(definitions.read(INTEGRATION, definition), str(definition.key), variables, split)


def planned(
    integration: Integration, identity: str, variables: Mapping[str, str], split: plan.Split | None = None
) -> plan.LoadPlan:
    settled = settle(integration, variables)
    integration, split = fitted(settled.integration, split)
    target = integration.target
    standard, chosen = modes_of(integration, variables)
    check_related_modes(integration, chosen)
    return plan.LoadPlan(
        integration.name,
        source_plan(integration.source),
        target_plan(integration.target, integration.columns),
        chosen,
        column_plans(integration.columns),
        settled.within(predicate(integration.source.filters)),
        split,
        identity=identity,
        pov=settled.pov,
        standard=standard,
        mappings=mapping_plans(integration.location),
        on_error=integration.on_error,
        pool=pool_plan(integration),
        checks=check_plans(integration.checks, target.amounts, target.marks.get("entity"), variables),
        calendar=calendar_for(integration.columns),
        bindings=bindings(integration.source),
        validations=integration.target.dimensions,
        allow_parents=integration.target.allow_parents,
        currency=conversion_plan(integration.currency, integration.target.amounts),
        related=tuple(planned(each, identity, variables) for each in related_integrations(integration)),
    )


def _steps(name: str, variables: Mapping[str, str]) -> StepPlan:
    check_variables(variables, [definitions.get(INTEGRATION, name)])
    if SLICE in variables:
        child = ChildSlice.read(variables[SLICE])
        check_splittable(definitions.get(INTEGRATION, name))
        return child.narrowed(step_plan("load", child.name, name, variables, child.split, files=variables.get(FILES)))
    if FILES in variables and not definitions.get(INTEGRATION, name).source.reads_files:
        raise RefusedError(f'"{name}" does not read a file.')
    return step_plan("load", name, name, {}, own=variables, files=variables.get(FILES))


def _variables(name: str, circumstances: Mapping[str, str]) -> list[Variable]:
    return asked_for([definitions.get(INTEGRATION, name)], circumstances)


register(Runnable(INTEGRATION, _steps, variables=_variables))
CIRCUMSTANCES.append(hidden_variables)
BEFORE_STARTING.append(refuse_locked)
BEFORE_STARTING.append(refuse_unsafe_parts)
BEFORE_STARTING.append(refuse_missing_totals)
AT_TURN.extend((with_region_members, with_function_members))
BEFORE_PUBLISHING.extend((with_locks, with_surroundings))

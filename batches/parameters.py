"""What a batch's parameters do to each of its jobs."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.models import Definition
from console.references import Rename
from integrations.modes import export_mode, import_mode
from integrations.plans import step_plan
from integrations.pov import periods
from integrations.pov.applications import APPLICATION
from integrations.pov.calendar import Calendar
from integrations.pov.defaults import Circumstances
from integrations.pov.plans import modes_of
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, STARTPERIOD, applicable
from integrations.spec import INTEGRATION, Integration
from runs.runnables import StepPlan

if TYPE_CHECKING:
    from batches.spec import Batch

_SWITCHES = {"import_from_source": "Import From Source", "export_to_target": "Export To Target"}


def as_date(period: str | None) -> date | None:
    with suppress(ValueError):
        if period and len(period) == len("2026-01-31") and period.count("-") == 2:
            return date.fromisoformat(period)
    return None


def renamed_period(period: str | None, rename: Rename) -> str | None:
    return period if as_date(period) else periods.renamed(period, rename)


def prepared_parameters(batch: "Batch") -> "Batch":
    importing = import_mode(batch.import_mode) if batch.import_mode else None
    exporting = export_mode(batch.export_mode) if batch.export_mode else None
    if not (batch.import_from_source or batch.export_to_target):
        raise RefusedError(
            "With neither Import From Source nor Export To Target, it would do nothing.", "export_to_target"
        )
    if not batch.import_from_source and importing in ("append", "replace"):
        raise RefusedError("This mode reads the source, and Import From Source is off.", "import_mode")
    if not batch.export_to_target and exporting not in (None, "no_export"):
        raise RefusedError("This mode writes to the target, and Export To Target is off.", "export_mode")
    if batch.pov_period and (batch.start_period or batch.end_period):
        raise RefusedError("Choose the POV period, or a start and an end period, but not both.", "pov_period")
    if batch.end_period and not batch.start_period:
        raise RefusedError("An end period needs a start period.", "start_period")
    if batch.plan_type and not batch.application:
        raise RefusedError("A plan type belongs to an application. Choose the target application.", "application")
    return structs.replace(batch, import_mode=importing, export_mode=exporting)


def check_parameters(batch: "Batch") -> None:
    jobs = [definitions.get(INTEGRATION, name) for name in batch.jobs]
    start, end = as_date(batch.start_period), as_date(batch.end_period)
    if start and end and end < start:
        raise RefusedError("The end comes before the start.", "end_period")
    if batch.plan_type:
        _plan_table(batch)
        if jobs and all(job.application != batch.application for job in jobs):
            raise RefusedError(
                f'No job loads into "{batch.application}", so a plan type would do nothing.', "plan_type"
            )
    if batch.extract_exchange_rate and jobs and not [job for job in jobs if _rates_for(job)]:
        reason = (
            "No job converts currencies from a database, so there is no rate to extract. It does not apply to files."
        )
        raise RefusedError(reason, "extract_exchange_rate")
    for job in jobs:
        _check_switches(batch, job, _modes(batch))
        try:
            modes_of(job, applicable(job, _modes(batch), {})[0])
        except RefusedError as refusal:
            raise RefusedError(f'For the job "{job.name}": {refusal}', refusal.field) from None


def settled_names(batch: "Batch") -> set[str]:
    """The variables that its parameters settle, so that it does not take them from whatever runs it."""
    has_period = batch.pov_period or batch.start_period
    return {*_modes(batch), *((STARTPERIOD, ENDPERIOD) if has_period else ())}


def with_parameters(batch: "Batch", variables: Mapping[str, str]) -> dict[str, str]:
    """A variable that was given for this very batch comes before its parameter."""
    own = _modes(batch)
    if STARTPERIOD not in variables:
        own |= _periods(batch, variables)
    return own | dict(variables)


def job_step(
    batch: "Batch",
    key: str,
    title: str,
    name: str,
    variables: Mapping[str, str],
    own: Mapping[str, str] | None = None,
    files: str | None = None,
) -> StepPlan:
    integration = definitions.get(INTEGRATION, name)
    _check_switches(batch, integration, variables)
    if not batch.export_to_target:
        own = {**(own or {}), EXPORTMODE: "no_export"}
    rates = _rates_for(integration) if batch.extract_exchange_rate else None
    step = step_plan(key, title, name, variables, own=own, files=files, rates=rates)
    return _into(step, _plan_table(batch)) if batch.plan_type and integration.application == batch.application else step


def _modes(batch: "Batch") -> dict[str, str]:
    modes = {
        IMPORTMODE: batch.import_mode or ("" if batch.import_from_source else "no_import"),
        EXPORTMODE: batch.export_mode or ("" if batch.export_to_target else "no_export"),
    }
    return {name: mode for name, mode in modes.items() if mode}


def _check_switches(batch: "Batch", job: Integration, variables: Mapping[str, str]) -> None:
    """Passing over these with a note, as for other modes, would load what was meant to be left alone."""
    if job.is_standard:
        return
    for key, label in _SWITCHES.items():
        if not getattr(batch, key):
            reason = f'"{job.name}" runs in Quick mode, which imports and exports in one step, so {label} must be on.'
            raise RefusedError(reason, key)
    for name, read, idle in (IMPORTMODE, import_mode, "no_import"), (EXPORTMODE, export_mode, "no_export"):
        if name in variables and read(variables[name]) == idle:
            reason = f'"{job.name}" runs in Quick mode, which imports and exports in one step. Choose another mode.'
            raise RefusedError(reason, f"{idle.removeprefix('no_')}_mode")


def _periods(batch: "Batch", variables: Mapping[str, str]) -> dict[str, str]:
    if batch.pov_period:
        if default := Circumstances.of(variables).default("period", batch.application):
            return {STARTPERIOD: default.name}
        raise RefusedError(f'"{batch.name}" runs for the POV period, and none is set. Choose one under Defaults.')
    given = {STARTPERIOD: batch.start_period, ENDPERIOD: batch.end_period}
    return {name: period_name(period) for name, period in given.items() if period}


def period_name(period: str) -> str:
    """A date stands for the period that holds it."""
    if not (day := as_date(period)):
        return period
    try:
        return Calendar.read().find("current", day).name
    except RefusedError:
        raise RefusedError(f"No period holds {day}. Generate that year under Periods.") from None


def _plan_table(batch: "Batch") -> str:
    application = definitions.get(APPLICATION, batch.application or "")
    tables = {each.name: each.table for each in application.plan_types}
    if batch.plan_type not in tables:
        reason = f'"{batch.plan_type}" is not a plan type of "{application.name}". It has {", ".join(tables)}.'
        raise RefusedError(reason, "plan_type")
    return tables[batch.plan_type]


def _into(step: StepPlan, table: str) -> StepPlan:
    load = step.load and structs.replace(step.load, target=structs.replace(step.load.target, table=table))
    return replace(step, load=load, steps=tuple(_into(part, table) for part in step.steps))


def _rates_for(job: Integration) -> str | None:
    """The integration that extracts the rates which this job converts with."""
    if job.source.reads_files or not job.currency:
        return None
    if job.extract_rates:
        return job.extract_rates
    loaders = Definition.objects.filter(kind=INTEGRATION.name, body__target__rates=job.currency.rates)
    names = [each.name for each in loaders if not definitions.read(INTEGRATION, each).source.reads_files]
    if len(names) != 1:
        found = f"{', '.join(names)} all do" if names else "none does"
        reason = f'One integration must load the rates "{job.currency.rates}" from a database, and {found}.'
        raise RefusedError(f'{reason} Choose one in "{job.name}".', "extract_exchange_rate")
    return names[0]

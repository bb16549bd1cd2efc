"""Turns a batch into the steps of a run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from batches.open.plans import open_steps
from batches.parameters import job_step, settled_names, with_parameters
from batches.spec import BATCH, Batch, check_nesting
from console import definitions
from console.errors import RefusedError
from integrations.pov.variables import LABELS, asked_for, check_variables
from integrations.spec import INTEGRATION, Integration
from runs.runnables import Runnable, StepPlan, Variable, register


def _steps(name: str, variables: Mapping[str, str]) -> StepPlan:
    batch = definitions.get(BATCH, name)
    check_nesting(batch)
    check_variables(variables, [job for _, jobs in _data_batches(name) for job in jobs])
    return _group(batch, variables, "batch")


def _group(batch: Batch, variables: Mapping[str, str], key: str) -> StepPlan:
    if batch.is_open:
        given = [LABELS[name] for name in LABELS if name in variables]
        if given:
            raise RefusedError(f'"{batch.name}" takes periods and modes from its files\' names, not from: {given[0]}.')
        group = open_steps(batch, variables, key)
    elif not batch.jobs:
        raise RefusedError(f'The batch "{batch.name}" has no jobs yet.')
    else:
        variables = with_parameters(batch, variables)
        jobs = tuple(_job(batch, name, variables, key) for name in batch.jobs)
        group = StepPlan(key, batch.name, steps=jobs, parallel=batch.is_parallel, limit=batch.parallel_jobs)
    if batch.wait:
        return replace(group, timeout=batch.timeout_seconds)
    unused = (f'"{batch.name}" is No Wait, which runs every job, so its timeout does not apply.',)
    return replace(group, detached=True, notes=group.notes + (unused if batch.timeout else ()))


def _job(batch: Batch, name: str, variables: Mapping[str, str], parent: str) -> StepPlan:
    """Its key comes from the definition's id, so that a retry knows it after a renaming or a reordering."""
    with definitions.about(f'job "{name}" of "{batch.name}"'):
        if batch.type == "data":
            return job_step(batch, f"{parent}/{definitions.find(INTEGRATION, name).pk}", name, name, variables)
        definition = definitions.find(BATCH, name)
        inner = definitions.read(BATCH, definition)
        own = LABELS.keys() if inner.is_open else settled_names(inner)
        passed = {variable: value for variable, value in variables.items() if variable not in own}
    group = _group(inner, passed, f"{parent}/{definition.pk}")
    kept = tuple(f'{each} does not apply to "{name}", which has its own.' for each in own if each in variables)
    return replace(group, notes=group.notes + kept)


def _data_batches(name: str) -> Iterator[tuple[Batch, list[Integration]]]:
    """Those with jobs that it is or holds, each once, with their integrations."""
    seen = {name}
    waiting = [definitions.get(BATCH, name)]
    while waiting:
        batch = waiting.pop(0)
        if batch.type == "batch":
            waiting += [definitions.get(BATCH, job) for job in batch.jobs if job not in seen]
            seen.update(batch.jobs)
        elif batch.jobs:
            yield batch, [definitions.get(INTEGRATION, job) for job in batch.jobs]


def _asked(name: str, circumstances: Mapping[str, str]) -> list[Variable]:
    """Those that a job takes, and that no parameter settles on the way to it."""
    found: dict[str, Variable] = {}
    for batch, jobs in _data_batches(name):
        asked = asked_for(jobs, circumstances)
        found |= {each.name: _beside(each, found) for each in asked if each.name not in settled_names(batch)}
    return list(found.values())


def _beside(variable: Variable, found: Mapping[str, Variable]) -> Variable:
    if (other := found.get(variable.name)) and other != variable:
        return replace(variable, choices={**other.choices, **variable.choices}, when_empty="As each job says")
    return variable


register(Runnable(BATCH, _steps, variables=_asked))

"""Which variables a run of a pipeline takes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from console import definitions
from console.errors import RefusedError
from engine.postgres.statements import variables_in
from integrations.pov.defaults import Circumstances
from integrations.pov.variables import ENDPERIOD, LABELS, STARTPERIOD, asked_for, built_in_variable, check_variables
from integrations.spec import INTEGRATION
from pipelines.alone import narrowed
from pipelines.jobs.check import CheckJob
from pipelines.jobs.integration import IntegrationJob
from pipelines.jobs.job import Job
from pipelines.jobs.run import RunningJob
from pipelines.jobs.set_variable import SetVariableJob
from pipelines.spec import PIPELINE, Pipeline
from pipelines.variable_text import names_in
from runs.runnables import HIDDEN, ONLY, Variable


def defaults(code: str) -> Mapping[str, str]:
    return definitions.get(PIPELINE, code).defaults


def asked(code: str, circumstances: Mapping[str, str]) -> list[Variable]:
    pipeline, circumstances = definitions.get(PIPELINE, code), dict(circumstances)
    if card_id := circumstances.pop(ONLY, ""):
        with suppress(RefusedError):  # planning the run says why
            pipeline, _ = narrowed(pipeline, card_id)
    found = {name: custom.asked(name) for name, custom in pipeline.custom_variables.items()}
    jobs = [job for jobs in pipeline.enabled_jobs() for job in jobs]
    needed, set_so_far = set[str](), set[str]()  # of a run, which need not give what a job sets in time
    for job in jobs:
        needed |= job.needs(circumstances) - set_so_far
        set_so_far |= {job.variable} if isinstance(job, SetVariableJob) else set()
    if names := {job.integration for job in jobs if isinstance(job, IntegrationJob)}:
        for each in asked_for([definitions.get(INTEGRATION, name) for name in names], circumstances):
            if each.name in LABELS:
                found[each.name] = replace(each, hint="A job card that has its own keeps it.")
            elif each.name in needed:
                found.setdefault(each.name, each)
    for job in jobs:
        for each in job.asked(circumstances) if isinstance(job, RunningJob) else ():
            if each.name in needed:
                found.setdefault(each.name, each)
    named = {name for job in jobs for name in job.references()}
    named |= {STARTPERIOD} if ENDPERIOD in named else set()
    for name in LABELS:
        if name in named and name not in found:
            found[name] = built_in_variable(name, circumstances)
    if STARTPERIOD in found and any(STARTPERIOD in job.references() and not _is_load(job) for job in jobs):
        start, default = found[STARTPERIOD], Circumstances.of(circumstances).common_period()
        unset = f"{start.choices.get(default.name, default.name)}, {default.whose}" if default else "Choose one"
        found[STARTPERIOD] = replace(start, when_empty=unset)
    for name in _only_figures(jobs) & found.keys():
        found[name] = replace(found[name], operators_give="anything")
    return list(found.values())


def _only_figures(jobs: Sequence[Job]) -> set[str]:
    """The variables that are only compared with a total, and so can reach no data."""
    figures, others = set[str](), set[str]()
    for job in jobs:
        others |= {name for _, script in job.scripts() for name in variables_in(script or "")}
        others |= job.needs({}) if isinstance(job, RunningJob) else set()
        for key, text in job.texts():
            is_figure = key in ("control_total", "tolerance") or (key == "value" and isinstance(job, CheckJob))
            (figures if is_figure else others).update(names_in(text or ""))
    return figures - others - LABELS.keys()


def check_given(pipeline: Pipeline, variables: Mapping[str, str]) -> None:
    known = [*pipeline.custom_variables]
    if any(name not in LABELS and name not in known and not name.startswith(HIDDEN) for name in variables):
        known += [each.name for each in asked(pipeline.code, variables) if each.name not in (*LABELS, *known)]
    check_variables(variables, custom=known)
    for name, custom in pipeline.custom_variables.items():
        custom.check_value(name, variables.get(name, ""))


def _is_load(job: Job) -> bool:
    return isinstance(job, IntegrationJob | RunningJob)

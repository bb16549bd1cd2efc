"""Turns a pipeline into the steps of a run."""

from collections.abc import Mapping
from dataclasses import replace

from console import definitions
from console.errors import RefusedError
from engine.plan import Split
from integrations.plans import step_plan
from integrations.pov.variables import asked_for, check_variables
from integrations.spec import INTEGRATION
from pipelines.spec import PIPELINE, Job, Stage
from runs.runnables import Runnable, StepPlan, Variable, register


def stage_key(stage: Stage) -> str:
    return f"stage {stage.name}"


def job_step(job: Job, variables: Mapping[str, str]) -> StepPlan:
    split = None
    if job.dimension and job.method:
        split = Split(job.dimension, job.method, job.groups, serial=job.processing == "serial")
    return step_plan(job.id, job.shown_title, job.integration, variables, split, job.own_variables)


def _named_step(job: Job, variables: Mapping[str, str]) -> StepPlan:
    with definitions.about(f'job "{job.shown_title}"'):
        return job_step(job, variables)


def _steps(code: str, variables: Mapping[str, str]) -> StepPlan:
    pipeline = definitions.get(PIPELINE, code)
    check_variables(variables, (definitions.get(INTEGRATION, job.integration) for _, job in pipeline.cards()))
    stages = tuple(
        StepPlan(
            stage_key(stage),
            stage.shown_title,
            steps=tuple(_named_step(job, variables) for job in stage.jobs),
            parallel=stage.parallel,
        )
        for stage in pipeline.stages
        if stage.jobs
    )
    if not stages:
        raise RefusedError(f'The pipeline "{code}" has no jobs yet.')
    return StepPlan("pipeline", pipeline.name or code, steps=stages)


def _variables(code: str, circumstances: Mapping[str, str]) -> list[Variable]:
    names = {job.integration for _, job in definitions.get(PIPELINE, code).cards()}
    asked = asked_for([definitions.get(INTEGRATION, name) for name in names], circumstances)
    return [replace(variable, hint="A job card that has its own keeps it.") for variable in asked]


register(Runnable(PIPELINE, _steps, lambda code: definitions.get(PIPELINE, code).variables, _variables))

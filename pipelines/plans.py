"""Turns a pipeline into the steps of a run."""

from collections.abc import Mapping

from console import definitions
from console.errors import RefusedError
from engine.plan import LoadPlan, Split
from integrations.plans import EXPORTMODE, check_variables, load_plan
from pipelines.spec import PIPELINE, Job, Stage
from runs.runnables import Runnable, StepPlan, register


def stage_key(stage: Stage) -> str:
    return f"stage {stage.name}"


def job_load(job: Job, variables: Mapping[str, str]) -> LoadPlan:
    split = None
    if job.dimension and job.method:
        split = Split(job.dimension, job.method, job.groups, serial=job.processing == "serial")
    return load_plan(
        job.integration, {**variables, **({"EXPORTMODE": job.export_mode} if job.export_mode else {})}, split
    )


def _job_step(job: Job, variables: Mapping[str, str]) -> StepPlan:
    with definitions.about(f'job "{job.shown_title}"'):
        return StepPlan(job.id, job.shown_title, job_load(job, variables))


def _steps(code: str, variables: Mapping[str, str]) -> StepPlan:
    check_variables(variables)
    pipeline = definitions.get(PIPELINE, code)
    stages = tuple(
        StepPlan(
            stage_key(stage),
            stage.shown_title,
            steps=tuple(_job_step(job, variables) for job in stage.jobs),
            parallel=stage.parallel,
        )
        for stage in pipeline.stages
        if stage.jobs
    )
    if not stages:
        raise RefusedError(f'The pipeline "{code}" has no jobs yet.')
    return StepPlan("pipeline", pipeline.name or code, steps=stages)


register(Runnable(PIPELINE, _steps, lambda code: definitions.get(PIPELINE, code).variables, lambda _: (EXPORTMODE,)))

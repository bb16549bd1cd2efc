"""Turns a pipeline into the steps of a run."""

from collections.abc import Mapping

from console import definitions
from console.errors import RefusedError
from pipelines.job_steps import job_steps
from pipelines.job_variables import asked, defaults
from pipelines.spec import PIPELINE, Stage
from runs.runnables import Runnable, StepPlan, register


def stage_key(stage: Stage) -> str:
    return f"stage {stage.name}"


def _steps(code: str, variables: Mapping[str, str]) -> StepPlan:
    pipeline = definitions.get(PIPELINE, code)
    jobs = job_steps(pipeline, variables)
    stages = tuple(
        StepPlan(stage_key(stage), stage.shown_title, steps=steps, parallel=stage.parallel)
        for stage in pipeline.stages
        if (steps := tuple(jobs[job.id] for job in stage.jobs if job.id in jobs))
    )
    if not stages:
        raise RefusedError(f'The pipeline "{code}" has no jobs yet.')
    return StepPlan("pipeline", pipeline.name or code, steps=stages)


register(Runnable(PIPELINE, _steps, defaults, asked))

"""Turns a pipeline into the steps of a run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from msgspec import structs

from console import definitions
from console.errors import RefusedError
from pipelines.alone import narrowed
from pipelines.job_checks import check_neighbours
from pipelines.job_steps import job_steps
from pipelines.job_variables import asked, defaults
from pipelines.routes import Route, first_to_run, place_after
from pipelines.spec import PIPELINE, Pipeline, Stage
from runs.runnables import CONTINUE, ONLY, STOP, Runnable, StepPlan, register


def _steps(code: str, variables: Mapping[str, str]) -> StepPlan:
    pipeline, only = definitions.get(PIPELINE, code), ""
    if card_id := variables.get(ONLY):
        pipeline, only = narrowed(pipeline, card_id)
        check_neighbours(pipeline)  # saving passes over disabled cards
    stages = tuple(_stage_steps(pipeline, job_steps(pipeline, variables)))
    if not stages:
        reason = "no jobs that would run: see which are disabled" if any(pipeline.cards()) else "no jobs yet"
        raise RefusedError(f'The pipeline "{code}" has {reason}.')
    root = StepPlan("pipeline", pipeline.name or code, steps=stages, only=only)
    return _bounded(root, pipeline.max_parallel_jobs) if pipeline.max_parallel_jobs else root


def _stage_steps(pipeline: Pipeline, jobs: Mapping[str, StepPlan]) -> Iterator[StepPlan]:
    stages = pipeline.stages

    def key_after(place: int, route: Route) -> str:
        following = place_after(stages, place, route)
        if following == len(stages):
            return STOP
        is_next = not any(stage.enabled_jobs for stage in stages[place + 1 : following])
        return CONTINUE if is_next else _key(stages[following])

    for place in range(first_to_run(stages), len(stages)):
        if (stage := stages[place]).enabled_jobs:
            yield StepPlan(
                _key(stage),
                stage.shown_title,
                steps=tuple(jobs[job.id] for job in stage.enabled_jobs),
                parallel=stage.parallel,
                on_success=key_after(place, stage.on_success),
                on_failure=key_after(place, stage.on_failure),
            )


def _key(stage: Stage) -> str:
    return f"stage {stage.id}"


def _bounded(step: StepPlan, limit: int) -> StepPlan:
    """Jobs that run together share the limit, so that their bundles and nested jobs stay within it as a whole."""
    if step.load:
        own = min(limit, step.load.parallel_limit or limit)
        return replace(step, load=structs.replace(step.load, parallel_limit=own))
    if step.action:
        return replace(step, action=step.action.bounded(limit))
    together = min(limit, step.limit or limit, len(step.steps)) if step.parallel else 1
    parts = tuple(_bounded(part, limit // together) for part in step.steps)
    return replace(step, steps=parts, limit=together if step.parallel and together < len(parts) else None)


register(Runnable(PIPELINE, _steps, defaults, asked))

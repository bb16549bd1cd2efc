"""Edits to the cards of a pipeline. A stage is known by its name and a job by its id, never by its place."""

from collections.abc import Collection
from itertools import count
from typing import TypeVar

from msgspec import structs

from console.errors import RefusedError
from pipelines.jobs.job import Job
from pipelines.routes import SkipTo, skips
from pipelines.spec import Pipeline, Stage, new_job_id

T = TypeVar("T")


def find_stage(pipeline: Pipeline, name: str) -> Stage:
    for stage in pipeline.stages:
        if stage.name == name:
            return stage
    raise RefusedError(f'The stage "{name}" has been removed or renamed in the meantime.')


def find_job(pipeline: Pipeline, job_id: str) -> tuple[Stage, Job]:
    for stage, job in pipeline.cards():
        if job.id == job_id:
            return stage, job
    raise RefusedError("That job has been removed in the meantime.")


def stage_sequence(pipeline: Pipeline, stage: Stage) -> int:
    return pipeline.stages.index(stage) + 1


def job_sequence(stage: Stage, job: Job) -> int:
    return stage.jobs.index(job) + 1


def without_stage(pipeline: Pipeline, stage: Stage | None) -> Pipeline:
    return structs.replace(pipeline, stages=tuple(each for each in pipeline.stages if each != stage))


def without_job(pipeline: Pipeline, job_id: str) -> Pipeline:
    stages = (
        structs.replace(stage, jobs=tuple(job for job in stage.jobs if job.id != job_id)) for stage in pipeline.stages
    )
    return structs.replace(pipeline, stages=tuple(stages))


def with_stage(pipeline: Pipeline, stage: Stage, sequence: int | None, replacing: Stage | None = None) -> Pipeline:
    """Without a sequence, the stage takes the place of the one that it replaces, or else the last."""
    others = without_stage(pipeline, replacing).stages
    if any(other.name == stage.name for other in others):
        raise RefusedError(f'Another stage is already named "{stage.name}".', "name")
    if replacing and not sequence:
        sequence = stage_sequence(pipeline, replacing)
    if replacing:
        others = tuple(_following(other, replacing.name, stage.name) for other in others)
    return structs.replace(pipeline, stages=_inserted(others, stage, sequence))


def with_job(pipeline: Pipeline, job: Job, stage_name: str, sequence: int | None) -> Pipeline:
    """Adds the job, or replaces the one with its id. Without a sequence, it comes last in the stage."""
    pipeline = without_job(pipeline, job.id)
    stage = find_stage(pipeline, stage_name)
    return with_stage(pipeline, structs.replace(stage, jobs=_inserted(stage.jobs, job, sequence)), None, stage)


def copy_of_job(stage: Stage, job: Job) -> Job:
    """Disabled, so that no run loads the same rows twice before the copy has been edited."""
    title = _unused(job.shown_title, [each.shown_title for each in stage.jobs])
    return structs.replace(job, id=new_job_id(), title=title, disabled=True)


def copy_of_stage(pipeline: Pipeline, stage: Stage) -> Stage:
    """Likewise disabled. It continues on success, so that passing it changes no route."""
    return structs.replace(
        stage,
        id=new_job_id(),
        name=_unused(stage.name, [each.name for each in pipeline.stages]),
        title=stage.title and _unused(stage.title, [each.title for each in pipeline.stages]),
        disabled=True,
        on_success="continue",
        jobs=tuple(structs.replace(job, id=new_job_id()) for job in stage.jobs),
    )


def _unused(name: str, taken: Collection[str]) -> str:
    names = (f"{name[:180]} copy{f' {number}' if number > 1 else ''}" for number in count(1))
    return next(each for each in names if each not in taken)


def _following(stage: Stage, old_name: str, new_name: str) -> Stage:
    return structs.replace(stage, **{key: SkipTo(skip_to=new_name) for key, name in skips(stage) if name == old_name})


def _inserted(cards: tuple[T, ...], card: T, sequence: int | None) -> tuple[T, ...]:
    at = sequence - 1 if sequence else len(cards)
    return (*cards[:at], card, *cards[at:])

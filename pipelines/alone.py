"""Running one stage or one job alone."""

from collections.abc import Sequence

from msgspec import structs

from console.errors import RefusedError
from pipelines.jobs.clear import ClearJob
from pipelines.jobs.job import Job
from pipelines.jobs.set_variable import SetVariableJob
from pipelines.spec import Pipeline, Stage


def narrowed(pipeline: Pipeline, card_id: str) -> tuple[Pipeline, str]:
    """The pipeline with only that card, even a disabled one, and what it cannot do without. Also the card in words."""
    place, stage, words = _chosen(pipeline, card_id)
    wanted = {job.id for job in stage.jobs if job.id == card_id} or {job.id for job in stage.enabled_jobs}
    if not wanted:
        raise RefusedError(f'The stage "{stage.shown_title}" has no job that is enabled.')
    if stage.id != card_id:
        wanted |= _clear_before(stage.enabled_jobs, card_id)
    stages = (*pipeline.stages[:place], stage)
    wanted |= _setters([job for each in stages for job in each.enabled_jobs], wanted)
    kept = (
        structs.replace(each, jobs=jobs, on_success="continue", on_failure="stop")
        for each in stages
        if (jobs := tuple(job for job in each.jobs if job.id in wanted))
    )
    return structs.replace(pipeline, stages=tuple(kept)), words


def _chosen(pipeline: Pipeline, card_id: str) -> tuple[int, Stage, str]:
    for place, stage in enumerate(pipeline.stages):
        if stage.id == card_id:
            return place, structs.replace(stage, disabled=False), f"stage {stage.shown_title}"
        for job in stage.jobs:
            if job.id == card_id:
                jobs = tuple(structs.replace(each, disabled=False) if each is job else each for each in stage.jobs)
                return place, structs.replace(stage, disabled=False, jobs=jobs), f"job {job.shown_title}"
    raise RefusedError("The stage or job that was to run alone has been removed.")


def _clear_before(jobs: Sequence[Job], job_id: str) -> set[str]:
    """Without the Clear that it commits with, a load would add to rows that it is meant to replace."""
    place = [job.id for job in jobs].index(job_id)
    if _commits_with_next(jobs[place]):
        raise RefusedError("This Clear commits with the load that follows it. Run that load alone, and both are done.")
    return {jobs[place - 1].id} if place and _commits_with_next(jobs[place - 1]) else set()


def _commits_with_next(job: Job) -> bool:
    return isinstance(job, ClearJob) and job.with_next_load


def _setters(jobs: Sequence[Job], wanted: set[str]) -> set[str]:
    """The Set variable jobs without which the wanted ones would see other values than in a whole run."""
    needed, found = set[str](), set[str]()
    for job in reversed(jobs):
        if isinstance(job, SetVariableJob) and job.variable in needed:
            needed.remove(job.variable)
            found.add(job.id)
        if job.id in wanted or job.id in found:
            needed |= job.needs({})
    return found

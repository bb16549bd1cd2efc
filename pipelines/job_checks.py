"""What a job card needs of the cards around it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from console import definitions
from console.errors import RefusedError
from pipelines.jobs.clear import ClearJob
from pipelines.jobs.job import Job
from pipelines.jobs.set_variable import SetVariableJob
from pipelines.variables import built_in

if TYPE_CHECKING:
    from pipelines.spec import Pipeline, Stage


def about_card(stage: "Stage", job: Job) -> str:
    return f'job "{job.shown_title}" of stage "{stage.name}"'


def check_neighbours(pipeline: "Pipeline") -> None:
    known = dict.fromkeys([*built_in(), *pipeline.variables])
    for stage, jobs in zip(pipeline.stages, pipeline.enabled_jobs(), strict=True):
        for job, following in zip(jobs, [*jobs[1:], None], strict=False):
            with definitions.about(about_card(stage, job)):
                if stage.parallel:
                    _refuse_racing(job, jobs)
                refuse_undeclared(job, [*known])
                if isinstance(job, ClearJob):
                    job.check_followed_by(following)
            if isinstance(job, SetVariableJob):
                known[job.variable] = None


def refuse_undeclared(job: Job, known: Sequence[str]) -> None:
    for name, field in job.references().items():
        if name not in known:
            start = max((each for each in known if name.startswith(each)), key=len, default="")
            advice = f"For {start} and then text, write ${{{start}}}." if start else "For a dollar, write $$."
            advice = "" if field in dict(job.scripts()) else f" {advice}"
            raise RefusedError(
                f"${name} is not a variable of the pipeline, and no earlier job sets it. "
                f"Declare it in the pipeline's settings.{advice}",
                field,
            )


def _refuse_racing(job: Job, jobs: Sequence[Job]) -> None:
    for other in jobs:
        if isinstance(job, ClearJob) and job.is_loaded_by(other) and not job.with_next_load:
            raise RefusedError(
                f'In this parallel stage it could clear what "{other.shown_title}" has just loaded. '
                "Clear in an earlier stage."
            )
        if other is not job and isinstance(other, SetVariableJob) and other.variable in job.needs({}):
            raise RefusedError(
                f'It takes ${other.variable}, which "{other.shown_title}" sets at the same time in this parallel '
                "stage. Set the variable in an earlier stage."
            )

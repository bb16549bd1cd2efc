"""Turns a pipeline's job cards into steps."""

from collections.abc import Mapping

from console import definitions
from pipelines.job_variables import check_given
from pipelines.jobs.clear import ClearJob
from pipelines.jobs.job import WITHIN, Job
from pipelines.jobs.set_variable import AwaitVariable, SetVariableJob
from pipelines.spec import Pipeline, check_nesting
from runs.runnables import ONLY, StepPlan


def job_steps(pipeline: Pipeline, variables: Mapping[str, str]) -> dict[str, StepPlan]:
    """By the id of their card. A disabled card has none."""
    if WITHIN not in variables:
        check_nesting(pipeline)
    check_given(pipeline, variables)
    scope, steps = _Scope(pipeline, variables), {}
    for jobs in pipeline.enabled_jobs():
        for before, job in zip([None, *jobs], jobs, strict=False):
            with definitions.about(f'job "{job.shown_title}"'):
                steps[job.id] = scope.step(job, before)
                if isinstance(job, SetVariableJob):
                    scope.follow(job)
    return steps


class _Scope:
    """The variables as a card sees them: the run's, changed by the Set variable cards before it."""

    def __init__(self, pipeline: Pipeline, variables: Mapping[str, str]) -> None:
        self._pipeline, self._variables = pipeline, dict(variables)
        self._variables.pop(ONLY, None)  # a pipeline that a card runs is run whole
        self._awaited: dict[str, str] = {}  # each with the title of the card that has yet to set it

    def follow(self, job: SetVariableJob) -> None:
        if value := self._variables.get(job.stored_as(self._variables)):
            self._variables[job.variable] = value
            self._awaited.pop(job.variable, None)
            if custom := self._pipeline.custom_variables.get(job.variable):
                custom.check_value(job.variable, value)
        else:
            self._awaited[job.variable] = job.shown_title

    def step(self, job: Job, before: Job | None) -> StepPlan:
        variables = self._variables
        clear = before if isinstance(before, ClearJob) and before.with_next_load else None
        needed = job.needs(variables) | (clear.needs(variables) if clear else set()) if self._awaited else set()
        if name := min(needed & self._awaited.keys(), default=None):
            return StepPlan(job.id, job.shown_title, action=AwaitVariable(name=name, setter=self._awaited[name]))
        if not clear:
            return job.step(variables)
        clear.check_followed_by(job)
        return clear.handed_to(job.step(variables), job.id, variables)

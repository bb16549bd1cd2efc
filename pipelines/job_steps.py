"""Turns a pipeline's job cards into steps, and says which variables they take."""

from collections.abc import Mapping
from dataclasses import replace

from console import definitions
from integrations.pov.variables import asked_for, check_variables
from integrations.spec import INTEGRATION, Integration
from pipelines.jobs.integration import IntegrationJob
from pipelines.spec import PIPELINE, Pipeline
from runs.runnables import StepPlan, Variable


def job_steps(pipeline: Pipeline, variables: Mapping[str, str]) -> dict[str, StepPlan]:
    """By the id of their card. A disabled card has none."""
    check_variables(variables, _integrations(pipeline))
    steps = {}
    for _, job in pipeline.cards():
        if not job.disabled:
            with definitions.about(f'job "{job.shown_title}"'):
                steps[job.id] = job.step(variables)
    return steps


def defaults(code: str) -> Mapping[str, str]:
    return definitions.get(PIPELINE, code).variables


def asked(code: str, circumstances: Mapping[str, str]) -> list[Variable]:
    variables = asked_for(_integrations(definitions.get(PIPELINE, code)), circumstances)
    return [replace(variable, hint="A job card that has its own keeps it.") for variable in variables]


def _integrations(pipeline: Pipeline) -> list[Integration]:
    names = {job.integration for _, job in pipeline.cards() if isinstance(job, IntegrationJob)}
    return [definitions.get(INTEGRATION, name) for name in names]

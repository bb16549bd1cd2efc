"""What the board shows: a pipeline's cards, each with its step in the latest run."""

from collections import defaultdict
from dataclasses import dataclass
from hashlib import sha256

from django.db.models import Count

from console import definitions
from console.models import Definition
from console.statuses import Status
from pipelines.job_editor.job_types import JOB_TYPES, JobType
from pipelines.jobs.job import Job
from pipelines.plans import stage_key
from pipelines.spec import PIPELINE, Pipeline, Stage
from runs.models import ChildLoad, Run, Step
from runs.runnables import RUNNABLES


@dataclass(frozen=True)
class Card:
    step: Step | None

    @property
    def status(self) -> Status | None:
        return Status(self.step.status) if self.step else None


@dataclass(frozen=True)
class JobCard(Card):
    job: Job
    counts: dict[str, int]  # of its children, by status
    used_url: str  # of the integration or other definition that it runs

    @property
    def id(self) -> str:
        return job_card_id(self.job)

    @property
    def type(self) -> JobType:
        return JOB_TYPES[self.job.type]


@dataclass(frozen=True)
class StageCard(Card):
    stage: Stage
    jobs: list[JobCard]

    @property
    def id(self) -> str:
        return stage_card_id(self.stage)


@dataclass(frozen=True)
class Board:
    definition: Definition
    pipeline: Pipeline
    run: Run | None
    stages: list[StageCard]

    @property
    def has_jobs(self) -> bool:
        return any(stage.jobs for stage in self.stages)

    @property
    def is_newer_than_run(self) -> bool:
        return bool(self.run and self.run.started_at and self.run.started_at < self.definition.updated_at)


def board_of(definition: Definition) -> Board:
    pipeline = definitions.read(PIPELINE, definition)
    # The run is read before its steps, so that a run that has ended never shows a step as still running.
    run = definition.runs.first()
    steps = {step.key: step for step in run.steps.all()} if run else {}
    counts = _child_counts(run) if run else {}
    urls = {
        (it.kind, it.name): it.get_absolute_url() for it in definition.uses.filter(kind__in=RUNNABLES).defer("body")
    }
    stages = [
        StageCard(
            steps.get(stage_key(stage)),
            stage,
            [JobCard(steps.get(job.id), job, counts.get(job.id, {}), urls.get(job.runs, "")) for job in stage.jobs],
        )
        for stage in pipeline.stages
    ]
    return Board(definition, pipeline, run, stages)


def job_card_id(job: Job) -> str:
    return _element_id("job", job.id)


def stage_card_id(stage: Stage) -> str:
    return _element_id("stage", stage.name)


def _element_id(kind: str, name: str) -> str:
    return f"{kind}-{sha256(name.encode()).hexdigest()[:12]}"


def _child_counts(run: Run) -> dict[str, dict[str, int]]:
    counts: defaultdict[str, dict[str, int]] = defaultdict(dict)
    children = ChildLoad.objects.filter(load__step__run=run)
    for key, status, count in children.values_list("load__step__key", "status").annotate(Count("pk")).order_by():
        counts[key][status] = count
    return counts

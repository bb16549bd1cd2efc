"""What the board shows: a pipeline's cards, each with its step in the latest whole run or in a later run of its own."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256

from django.db.models import Count
from django.utils import timezone

from console import definitions
from console.models import Definition
from console.statuses import Status, derived
from pipelines import routes
from pipelines.job_editor.job_types import JOB_TYPES, JobType
from pipelines.jobs.job import Job
from pipelines.spec import PIPELINE, Pipeline, Stage
from runs.models import ChildLoad, Run, Step
from runs.runnables import RUNNABLES

MAX_RUNS_ALONE = 20


@dataclass(frozen=True)
class JobCard:
    job: Job
    step: Step | None
    run: Run | None
    counts: dict[str, int]  # of its children, by status
    used_url: str  # of the integration or other definition that it runs
    content: str  # a digest of all that the card shows
    look: str  # changes with that, and whenever the pipeline is edited
    is_unchanged: bool  # the browser already shows it so

    @property
    def id(self) -> str:
        return job_card_id(self.job)

    @property
    def status(self) -> Status | None:
        return Status(self.step.status) if self.step else None

    @property
    def type(self) -> JobType:
        return JOB_TYPES[self.job.type]


@dataclass(frozen=True)
class StageCard:
    stage: Stage
    jobs: list[JobCard]
    routes: list[tuple[str, str, bool]]  # each label, where it leads, and whether that is the default

    @property
    def id(self) -> str:
        return stage_card_id(self.stage)

    @property
    def status(self) -> Status | None:
        statuses = [card.status for card in self.jobs if card.status]
        status = derived(statuses) if statuses else None
        return Status.WAITING if status == Status.RUNNING and status not in statuses else status


@dataclass(frozen=True)
class Board:
    definition: Definition
    pipeline: Pipeline
    runs: Sequence[Run]
    stages: list[StageCard]

    @property
    def headline_runs(self) -> list[Run]:
        """The latest whole run, and the latest run of one card if that is newer."""
        return [*(run for run in self.runs if not run.only), *(run for run in self.runs[:1] if run.only)]

    @property
    def is_active(self) -> bool:
        return any(run.is_active for run in self.runs)

    @property
    def state(self) -> str:
        return state_of(self.definition, self.runs)

    @property
    def has_statuses(self) -> bool:
        return any(stage.status for stage in self.stages)

    @property
    def has_jobs(self) -> bool:
        return any(stage.jobs for stage in self.stages)


def shown_runs(definition: Definition) -> list[Run]:
    """Newest first, back to the latest whole run."""
    runs = definition.runs.defer("variables", "remembered")
    if not (latest := runs.first()) or not latest.only:
        return [latest] if latest else []
    whole = list(runs.filter(only="")[:1])
    return [*runs.filter(pk__gt=whole[0].pk if whole else 0)[:MAX_RUNS_ALONE], *whole]


def state_of(definition: Definition, runs: Sequence[Run]) -> str:
    """While no run is active, the board changes only if this does."""
    return _digest(definition.updated_at, [(run.pk, run.status, run.finished_at) for run in runs])


def board_of(definition: Definition, runs: Sequence[Run] | None = None, seen: Collection[str] = ()) -> Board:
    """`seen` holds the looks of the job cards that the browser shows."""
    pipeline = definitions.read(PIPELINE, definition)
    # Runs are read before their steps, so that a run that has ended never shows a step as still running.
    runs = shown_runs(definition) if runs is None else runs
    steps, counts, by_id = _latest_steps(runs), _child_counts(runs), {run.pk: run for run in runs}
    urls = {
        (it.kind, it.name): it.get_absolute_url() for it in definition.uses.filter(kind__in=RUNNABLES).defer("body")
    }
    version = str(definition.updated_at)

    def job_card(job: Job) -> JobCard:
        step = None if job.disabled and _is_skipped(steps.get(job.id)) else steps.get(job.id)
        children = counts.get(step.pk, {}) if step else {}
        url, state = urls.get(job.runs, ""), step and (step.pk, step.status, step.message, step.seconds)
        content = _digest(definition.key, job, url, children, state)
        look = _digest(version, content)
        run = by_id[step.run_id] if step else None
        return JobCard(job, step, run, children, url, content, look, look in seen)

    stages = [StageCard(it, list(map(job_card, it.jobs)), _routes(pipeline, it)) for it in pipeline.stages]
    return Board(definition, pipeline, runs, stages)


def job_card_id(job: Job) -> str:
    return f"job-{_digest(job.id)}"


def stage_card_id(stage: Stage) -> str:
    return f"stage-{_digest(stage.id)}"


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:12]


def _is_skipped(step: Step | None) -> bool:
    return bool(step and step.status == Status.SKIPPED)


def _routes(pipeline: Pipeline, stage: Stage) -> list[tuple[str, str, bool]]:
    def in_words(route: routes.Route) -> str:
        if not isinstance(route, routes.SkipTo):
            return route
        target = next(each for each in pipeline.stages if each.name == route.skip_to)
        return f"skip to {target.shown_title}{'' if target.enabled_jobs else ', which has nothing to run'}"

    usual = Stage(name=stage.name)
    return [
        (label, in_words(getattr(stage, key)), getattr(stage, key) == getattr(usual, key))
        for key, label in routes.LABELS.items()
    ]


def _latest_steps(runs: Sequence[Run]) -> dict[str, Step]:
    """By their keys. The last to end counts, since an older run may have been resumed."""
    now = timezone.now()
    steps = Step.objects.filter(run__in=runs).order_by()
    return {step.key: step for step in sorted(steps, key=lambda step: (step.finished_at or now, step.run_id))}


def _child_counts(runs: Sequence[Run]) -> dict[int, dict[str, int]]:
    counts: defaultdict[int, dict[str, int]] = defaultdict(dict)
    children = ChildLoad.objects.filter(load__step__run__in=runs).values_list("load__step", "status")
    for step_id, status, count in children.annotate(Count("pk")).order_by("status"):
        counts[step_id][status] = count
    return counts

"""A pipeline: stage cards that hold job cards. A card's sequence is its place in its list."""

import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterator

from msgspec import field, structs

from connections.granted_files import FILE_NAMERS
from console import definitions, nesting
from console.errors import RefusedError
from console.kinds import Kind, Name, Positive, Spec, register
from console.references import Rename
from integrations.pov import periods
from integrations.pov.variables import ENDPERIOD, STARTPERIOD
from pipelines.job_checks import about_card, check_neighbours
from pipelines.jobs import AnyJob
from pipelines.jobs.job import Job
from pipelines.jobs.run import RunJob
from pipelines.named_files import named_files
from pipelines.routes import Route, check_routes
from pipelines.variables import Custom, check_declared, customs, defaults_of


class Stage(Spec, frozen=True, kw_only=True):
    name: Name
    title: str = ""
    parallel: bool = False
    disabled: bool = False
    on_success: Route = "continue"
    on_failure: Route = "stop"
    jobs: tuple[AnyJob, ...] = ()
    id: str = ""  # as a job's: a run knows the stage by it, whatever it is named later

    @property
    def enabled_jobs(self) -> list[Job]:
        return [] if self.disabled else [job for job in self.jobs if not job.disabled]

    @property
    def shown_title(self) -> str:
        return self.title or self.name


class Pipeline(Spec, frozen=True, kw_only=True):
    code: Name
    name: str = ""
    max_parallel_jobs: Positive | None = None
    variables: dict[str, str | Custom] = field(default_factory=dict)
    stages: tuple[Stage, ...] = ()
    variable_order: tuple[str, ...] = ()  # given when stored and never exported, since jsonb reorders keys

    def __post_init__(self) -> None:
        for name in self.variable_order:
            if name in self.variables:
                self.variables[name] = self.variables.pop(name)

    @property
    def defaults(self) -> dict[str, str]:
        return defaults_of(self.variables)

    @property
    def custom_variables(self) -> dict[str, Custom]:
        return customs(self.variables)

    def enabled_jobs(self) -> list[list[Job]]:
        """Those of each stage."""
        return [stage.enabled_jobs for stage in self.stages]

    def cards(self) -> Iterator[tuple[Stage, Job]]:
        return ((stage, job) for stage in self.stages for job in stage.jobs)

    def with_jobs(self, changed: Callable[[Stage, Job], Job]) -> "Pipeline":
        stages = (
            structs.replace(stage, jobs=tuple(changed(stage, job) for job in stage.jobs)) for stage in self.stages
        )
        return structs.replace(self, stages=tuple(stages))


def new_job_id() -> str:
    return uuid.uuid4().hex[:12]


def _prepared(pipeline: Pipeline, previous: Pipeline | None) -> Pipeline:
    if not re.fullmatch(r"\w[\w.-]*", pipeline.code):
        raise RefusedError("A code holds only letters, digits, underscores, dots and hyphens.", "code")
    check_declared(pipeline.variables)
    for name, count in Counter(stage.name for stage in pipeline.stages).items():
        if count > 1:
            raise RefusedError(f'Two stages are named "{name}".', "stages")
    check_routes(pipeline.stages)
    for stage, job in pipeline.cards():
        with definitions.about(about_card(stage, job)):
            job.check()
    pipeline = structs.replace(pipeline, variable_order=tuple(pipeline.custom_variables))
    return _with_stage_ids(_with_ids(pipeline, previous), previous)


def _with_stage_ids(pipeline: Pipeline, previous: Pipeline | None) -> Pipeline:
    """A stage from a file has no id, so it takes that of the stored stage with its name."""
    stored = {stage.name: stage.id for stage in previous.stages} if previous else {}
    taken, stages = {job.id for _, job in pipeline.cards()}, []
    for stage in pipeline.stages:
        given = next(it for it in (stage.id, stored.get(stage.name), new_job_id()) if it and it not in taken)
        taken.add(given)
        stages.append(structs.replace(stage, id=given))
    return structs.replace(pipeline, stages=tuple(stages))


def _with_ids(pipeline: Pipeline, previous: Pipeline | None) -> Pipeline:
    """A card from a file has no id, so it takes that of the stored card that it most resembles."""
    cards = list(pipeline.cards())
    ids = [job.id if [other.id for _, other in cards].index(job.id) == at else "" for at, (_, job) in enumerate(cards)]
    likenesses: list[Callable[[Stage, Job], object]] = [
        lambda stage, job: (stage.name, repr(structs.replace(job, id=""))),
        lambda stage, job: (stage.name, job.subject),
        lambda _, job: job.subject,
    ]
    for likeness in likenesses:
        unclaimed: dict[object, list[Job]] = {}
        for stage, job in previous.cards() if previous else ():
            if job.id not in ids:
                unclaimed.setdefault(likeness(stage, job), []).append(job)
        new: dict[object, dict[int, Job]] = {}
        for at, (stage, job) in enumerate(cards):
            if not ids[at]:
                new.setdefault(likeness(stage, job), {})[at] = job
        for like, jobs in new.items():
            for at, stored in _paired(jobs, unclaimed.get(like, [])):
                ids[at] = stored.id
    given = iter(ids)
    return pipeline.with_jobs(lambda _, job: structs.replace(job, id=next(given) or new_job_id()))


def _paired(new: dict[int, Job], stored: list[Job]) -> Iterator[tuple[int, Job]]:
    """By their words, not their places, or a retry could take a card for its finished neighbour and pass it over."""
    new_words, stored_words = {at: _words(job) for at, job in new.items()}, [*map(_words, stored)]
    if len({*new_words.values(), *stored_words}) == 1:
        yield from zip(new, stored, strict=False)
        return
    # Where the words do not tell, the later stored card is the likelier to be unfinished.
    pairs = sorted(
        (len(own ^ other), -place, -at) for at, own in new_words.items() for place, other in enumerate(stored_words)
    )
    left, stored_left = set(new), dict(enumerate(stored))
    for _, place, at in pairs:
        if -at in left and -place in stored_left:
            left.remove(-at)
            yield -at, stored_left.pop(-place)


def _words(job: Job) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", repr(structs.replace(job, id=""))))


def check_nesting(pipeline: Pipeline) -> None:
    """Disabled cards count too, so that enabling one never fails."""

    def jobs(of: Pipeline) -> Iterator[str | None]:
        return (job.name if isinstance(job, RunJob) and job.kind == PIPELINE.name else None for _, job in of.cards())

    nesting.check_nesting(PIPELINE, pipeline, jobs, verb="run", max_depth=5)


def _check_jobs(pipeline: Pipeline) -> None:
    check_nesting(pipeline)
    for stage, job in pipeline.cards():
        with definitions.about(about_card(stage, job)):
            job.check_with(pipeline.defaults)
    check_neighbours(pipeline)


def _relinked(pipeline: Pipeline, rename: Rename) -> Pipeline:
    variables = {
        name: periods.renamed(value, rename) or ""
        if name in (STARTPERIOD, ENDPERIOD) and isinstance(value, str)
        else value
        for name, value in pipeline.variables.items()
    }
    return structs.replace(pipeline.with_jobs(lambda _, job: job.relinked(rename)), variables=variables)


def _exported(pipeline: Pipeline) -> Pipeline:
    stages = tuple(structs.replace(stage, id="") for stage in pipeline.stages)
    pipeline = structs.replace(pipeline, stages=stages, variable_order=())
    return pipeline.with_jobs(lambda _, job: structs.replace(job, id=""))


PIPELINE: Kind[Pipeline] = register(
    Kind(
        "pipeline",
        "pipelines",
        Pipeline,
        is_grantable=True,
        identity="code",
        prepare=_prepared,
        check=_check_jobs,
        exported=_exported,
        relinked=_relinked,
    )
)
FILE_NAMERS[PIPELINE.name] = named_files

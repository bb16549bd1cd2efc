"""A pipeline: stage cards that hold job cards. A card's sequence is its place in its list."""

import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Literal

from msgspec import field, structs

from console import definitions
from console.errors import RefusedError
from console.kinds import Kind, Name, Positive, Spec, refers_to, register
from console.references import Rename
from engine.splitting import MAX_CHILDREN, METHODS
from integrations.metadata.steps import check_splittable
from integrations.modes import export_mode, import_mode
from integrations.pov import periods
from integrations.pov.plans import modes_of
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, STARTPERIOD, applicable, check_variables
from integrations.spec import INTEGRATION

# The keys by which a job overrides the pipeline's variables.
VARIABLE_KEYS = {
    IMPORTMODE: "import_mode",
    EXPORTMODE: "export_mode",
    STARTPERIOD: "start_period",
    ENDPERIOD: "end_period",
}


class Job(Spec, frozen=True, kw_only=True):
    type: Literal["integration", "smart_split"]
    title: str = ""
    integration: Annotated[str, refers_to("integration")]
    dimension: Name | None = None
    method: str | None = None
    groups: Positive | None = None
    processing: Literal["parallel", "serial"] = "parallel"
    import_mode: str | None = None
    export_mode: str | None = None
    start_period: str | None = None
    end_period: str | None = None
    id: str = ""  # given when stored and never exported; ties the card to its step in a run

    @property
    def shown_title(self) -> str:
        return self.title or self.integration

    @property
    def own_variables(self) -> dict[str, str]:
        return {name: value for name, key in VARIABLE_KEYS.items() if (value := getattr(self, key))}


class Stage(Spec, frozen=True, kw_only=True):
    name: Name
    title: str = ""
    parallel: bool = False
    jobs: tuple[Job, ...] = ()

    @property
    def shown_title(self) -> str:
        return self.title or self.name


class Pipeline(Spec, frozen=True, kw_only=True):
    code: Name
    name: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    stages: tuple[Stage, ...] = ()

    def cards(self) -> Iterator[tuple[Stage, Job]]:
        return ((stage, job) for stage in self.stages for job in stage.jobs)

    def with_jobs(self, changed: Callable[[Stage, Job], Job]) -> "Pipeline":
        stages = (
            structs.replace(stage, jobs=tuple(changed(stage, job) for job in stage.jobs)) for stage in self.stages
        )
        return structs.replace(self, stages=tuple(stages))


def new_job_id() -> str:
    return uuid.uuid4().hex[:12]


def check_job(job: Job) -> None:
    if job.import_mode:
        import_mode(job.import_mode)
    if job.export_mode:
        export_mode(job.export_mode)
    if job.type == "integration":
        if job.dimension or job.method or job.groups or job.processing != "parallel":
            raise RefusedError("Only a smart_split job takes dimension, method, groups and processing.", "type")
    elif not job.dimension:
        raise RefusedError("Smart Split needs a split dimension.", "dimension")
    elif job.method not in METHODS:
        raise RefusedError(f"Smart Split needs one of these methods: {', '.join(METHODS)}.", "method")
    elif job.method == "group" and not (job.groups and job.groups <= MAX_CHILDREN):
        raise RefusedError(f"The Group method needs a number of groups from 1 to {MAX_CHILDREN:,}.", "groups")
    elif job.method != "group" and job.groups:
        raise RefusedError("Only the Group method takes a number of groups.", "groups")


def check_job_mode(job: Job, variables: Mapping[str, str]) -> None:
    integration = definitions.get(INTEGRATION, job.integration)
    if job.type == "smart_split":
        check_splittable(integration)
    modes_of(integration, applicable(integration, variables, job.own_variables)[0])


def _prepared(pipeline: Pipeline, previous: Pipeline | None) -> Pipeline:
    if not re.fullmatch(r"\w[\w.-]*", pipeline.code):
        raise RefusedError("A code holds only letters, digits, underscores, dots and hyphens.", "code")
    check_variables(pipeline.variables)
    for name, count in Counter(stage.name for stage in pipeline.stages).items():
        if count > 1:
            raise RefusedError(f'Two stages are named "{name}".', "stages")
    for stage, job in pipeline.cards():
        with definitions.about(_card(stage, job)):
            check_job(job)
    return _with_ids(pipeline, previous)


def _with_ids(pipeline: Pipeline, previous: Pipeline | None) -> Pipeline:
    """A card from a file has no id, so it takes that of the stored card that it most resembles."""
    cards = list(pipeline.cards())
    ids = [job.id if [other.id for _, other in cards].index(job.id) == at else "" for at, (_, job) in enumerate(cards)]
    likenesses: list[Callable[[Stage, Job], object]] = [
        lambda stage, job: (stage.name, structs.replace(job, id="")),
        lambda stage, job: (stage.name, job.integration),
        lambda _, job: job.integration,
    ]
    for likeness in likenesses:
        unclaimed: dict[object, list[str]] = {}
        for stage, job in previous.cards() if previous else ():
            if job.id not in ids:
                unclaimed.setdefault(likeness(stage, job), []).append(job.id)
        for at, card in enumerate(cards):
            if not ids[at] and (alike := unclaimed.get(likeness(*card))):
                ids[at] = alike.pop(0)
    given = iter(ids)
    return pipeline.with_jobs(lambda _, job: structs.replace(job, id=next(given) or new_job_id()))


def _check_modes(pipeline: Pipeline) -> None:
    for stage, job in pipeline.cards():
        with definitions.about(_card(stage, job)):
            check_job_mode(job, pipeline.variables)


def _card(stage: Stage, job: Job) -> str:
    return f'job "{job.shown_title}" of stage "{stage.name}"'


def _relinked(pipeline: Pipeline, rename: Rename) -> Pipeline:
    def relinked(_: Stage, job: Job) -> Job:
        start, end = (periods.renamed(period, rename) for period in (job.start_period, job.end_period))
        return structs.replace(job, start_period=start, end_period=end)

    variables = {
        name: periods.renamed(value, rename) or "" if name in (STARTPERIOD, ENDPERIOD) else value
        for name, value in pipeline.variables.items()
    }
    return structs.replace(pipeline.with_jobs(relinked), variables=variables)


def _exported(pipeline: Pipeline) -> Pipeline:
    return pipeline.with_jobs(lambda _, job: structs.replace(job, id=""))


PIPELINE = register(
    Kind(
        "pipeline",
        "pipelines",
        Pipeline,
        identity="code",
        prepare=_prepared,
        check=_check_modes,
        exported=_exported,
        relinked=_relinked,
    )
)

"""The history grid: a pipeline's jobs by its runs, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile
from typing import NamedTuple

from django.core.paginator import Paginator
from django.db.models import Case, F, TextField, Value, When
from django.db.models.functions import Coalesce, Left, Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString

from console import definitions
from console.statuses import Status
from console.views import definition_or_404
from pipelines.spec import PIPELINE, Pipeline
from runs.models import Run, Step
from runs.pages.wording import duration

RUNS_A_PAGE = 12
_WITH_PROBLEMS = (Status.FAILED, Status.HELD, Status.WARNING)


class JobStep(NamedTuple):
    """What the grid needs of one. Thousands of models are slow to build."""

    pk: int
    run_id: int
    key: str
    title: str
    status: str
    problem: str
    took: timedelta | None


@dataclass(slots=True)
class Cell:
    """All but the message is Splitdeck's own text, and is marked safe: escaping thousands is slow."""

    url: str
    status: str
    word: str
    colour: str
    took: str
    message: str


@dataclass(frozen=True)
class Row:
    title: str
    cells: list[Cell | None]  # None where the run did not have the job
    is_disabled: bool = False

    @property
    def failures_in_a_row(self) -> int:
        """Up to the newest run on the page, among the runs that tried it."""
        tried = (cell for cell in reversed(self.cells) if cell and cell.took)
        return len(list(takewhile(lambda cell: cell.status == Status.FAILED, tried)))


@dataclass(frozen=True)
class Column:
    run: Run
    url: str
    height: float  # of its bar, in percent of the longest
    was_refused: bool

    @property
    def top(self) -> float:
        return 100 - self.height


def history(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(PIPELINE, pk)
    pipeline = definitions.read(PIPELINE, definition)
    page = Paginator(definition.runs.defer("variables", "remembered"), RUNS_A_PAGE).get_page(request.GET.get("page"))
    runs = list(page)[::-1]
    steps = _job_steps(runs)
    columns = _columns(runs, {step.run_id for step in steps})
    context = {
        "definition": definition,
        "pipeline": pipeline,
        "page": page,
        "columns": columns,
        "groups": _groups(pipeline, columns, steps),
        "statuses": Status,
    }
    return render(request, "pipelines/history.html", context)


def _job_steps(runs: Sequence[Run]) -> list[JobStep]:
    """They lie two below the root. Anything deeper belongs to a job, such as a nested pipeline."""
    steps = Step.objects.filter(run__in=runs, parent__parent__isnull=False, parent__parent__parent=None)
    problem = Case(
        When(status__in=_WITH_PROBLEMS, then=Left("message", 300)), default=Value(""), output_field=TextField()
    )
    took = Coalesce("finished_at", Now()) - F("started_at") - F("idle")
    return [JobStep(*row) for row in steps.values_list("pk", "run", "key", "title", "status", problem, took)]


def _columns(runs: Sequence[Run], begun: set[int]) -> list[Column]:
    longest = max((run.seconds or 0 for run in runs), default=0) or 1
    return [
        Column(run, run.get_absolute_url(), max(3, 100 * (run.seconds or 0) / longest), run.pk not in begun)
        for run in runs
    ]


def _groups(pipeline: Pipeline, columns: Sequence[Column], steps: Sequence[JobStep]) -> list[tuple[str, list[Row]]]:
    """The rows of each stage, and then those of the cards that are gone."""
    by_card: defaultdict[str, dict[int, JobStep]] = defaultdict(dict)
    for step in steps:
        by_card[step.key.partition(" ")[0]].setdefault(step.run_id, step)  # a key may go on, as in "with rates"
    looks = {it.value: [*map(SafeString, (it.value, it.label, it.colour))] for it in Status}

    def cell(column: Column, step: JobStep | None) -> Cell | None:
        if not step:
            return None
        status, word, colour = looks[step.status]
        took = "" if step.took is None else duration(step.took.total_seconds())
        return Cell(SafeString(f"{column.url}#step-{step.pk}"), status, word, colour, SafeString(took), step.problem)

    def row(title: str, card_id: str, is_disabled: bool = False) -> Row:
        found = by_card.pop(card_id, {})
        return Row(title, [cell(column, found.get(column.run.pk)) for column in columns], is_disabled)

    groups = [
        (stage.shown_title, [row(job.shown_title, job.id, stage.disabled or job.disabled) for job in stage.jobs])
        for stage in pipeline.stages
    ]
    gone = [row(found[max(found)].title, card_id) for card_id, found in list(by_card.items())]
    return [(title, rows) for title, rows in (*groups, ("No longer on the board", gone)) if rows]

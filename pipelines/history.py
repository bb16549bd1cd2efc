"""The history grid: a pipeline's jobs by its runs, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console import definitions
from console.statuses import Status
from console.views import definition_or_404
from pipelines.spec import PIPELINE, Pipeline
from runs.models import Run, Step
from runs.pages.wording import duration

RUNS_A_PAGE = 12


@dataclass(frozen=True)
class Cell:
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
    # A job's step lies two below the root. Anything deeper belongs to a job, such as a nested pipeline.
    steps = list(Step.objects.filter(run__in=runs, parent__parent__isnull=False, parent__parent__parent=None))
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


def _columns(runs: Sequence[Run], begun: set[int]) -> list[Column]:
    longest = max((run.seconds or 0 for run in runs), default=0) or 1
    return [
        Column(run, run.get_absolute_url(), max(3, 100 * (run.seconds or 0) / longest), run.pk not in begun)
        for run in runs
    ]


def _groups(pipeline: Pipeline, columns: Sequence[Column], steps: Sequence[Step]) -> list[tuple[str, list[Row]]]:
    """The rows of each stage, and then those of the cards that are gone."""
    by_card: defaultdict[str, dict[int, Step]] = defaultdict(dict)
    for step in steps:
        by_card[step.key.partition(" ")[0]].setdefault(step.run_id, step)  # a key may go on, as in "with rates"
    looks = {status.value: (status.label, status.colour) for status in Status}

    def cell(column: Column, step: Step | None) -> Cell | None:
        if not step:
            return None
        took = duration(step.seconds) if step.started_at else ""
        message = step.message[:300] if step.status in (Status.FAILED, Status.HELD, Status.WARNING) else ""
        return Cell(f"{column.url}#step-{step.pk}", step.status, *looks[step.status], took, message)

    def row(title: str, card_id: str, is_disabled: bool = False) -> Row:
        found = by_card.pop(card_id, {})
        return Row(title, [cell(column, found.get(column.run.pk)) for column in columns], is_disabled)

    groups = [
        (stage.shown_title, [row(job.shown_title, job.id, stage.disabled or job.disabled) for job in stage.jobs])
        for stage in pipeline.stages
    ]
    gone = [row(found[max(found)].title, card_id) for card_id, found in list(by_card.items())]
    return [(title, rows) for title, rows in (*groups, ("No longer on the board", gone)) if rows]

"""The page of one run. Only the open tab is worked out, and the URL says which that is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import urlencode
from django_htmx.middleware import HtmxDetails

from console.access.rights import rights_of
from console.statuses import Status
from runs.health import health
from runs.models import Run
from runs.pages.attempts import attempts_tab, timeline_tab
from runs.pages.children import children_tab
from runs.pages.live import render_live
from runs.pages.log import log_tab
from runs.pages.overview import Overview
from runs.pages.plans import plan_tab
from runs.pages.segments import segments
from runs.pages.totals import totals_tab
from runs.progress import progress
from runs.runnables import CHILD, HIDDEN, ONLY, RUNNABLES, runnable
from runs.undoing import UNDOING, undoable, undoable_jobs


@dataclass(frozen=True)
class Tab:
    name: str  # also of its template, under runs/tabs/
    label: str
    context: Callable[[HttpRequest, Overview], dict[str, Any]]


TABS = (
    Tab("children", "Children", children_tab),
    Tab("totals", "Control totals", totals_tab),
    Tab("timeline", "Timeline", timeline_tab),
    Tab("attempts", "Attempts", attempts_tab),
    Tab("log", "Log", log_tab),
    Tab("plan", "Plan", plan_tab),
)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    # The run is read first. If it ends while the rest is read, the page polls once more and sets itself right.
    run = get_object_or_404(Run.objects.select_related("definition").defer("remembered", "definition__body"), pk=pk)
    overview, rights = Overview(run), rights_of(request)
    wanted = request.GET.get("tab", "children" if overview.moves_rows else "log")
    tab = next((tab for tab in TABS if tab.name == wanted), TABS[0])
    has_jobs = any(job.load and job.load.action in UNDOING for job in overview.jobs.values())
    context = {
        "run": run,
        "is_errand": run.kind not in RUNNABLES,
        "overview": overview,
        "segments": segments(overview),
        "progress": progress(run),
        "health": health() if run.is_active else None,
        "variables": run.shown_variables,
        "same_variables": _same_variables(run),
        "child_name": run.variables.get(CHILD),
        "can_undo": not run.is_active and (undoable(run).exists() or (has_jobs and undoable_jobs(run).exists())),
        "can_release": not run.is_active and Status.HELD in overview.counts,
        "can_run_again": rights.may_edit or (rights.may_run and ONLY not in run.variables),
        "poll_every": _poll_interval(request, run),
        "tabs": TABS,
        "tab": tab,
    }
    return render_live(request, "runs/detail.html", "runs/_run.html", context | tab.context(request, overview))


def _poll_interval(request: HttpRequest, run: Run) -> str:
    """A fifth of the run's time so far, so that a short load does not seem to take a second longer."""
    if run.seconds is None:  # it either starts at once, or waits its turn for a long while
        return "1000ms" if HtmxDetails(request) else "100ms"
    return f"{min(max(run.seconds / 5, 0.1), 1) * 1000:.0f}ms"


def _same_variables(run: Run) -> str:
    """For Run again. One that the run left unset stays unset, whatever the definition's default is."""
    defaults = runnable(run.kind).defaults(run.definition.name) if run.definition else {}
    names = [name for name in (*defaults, *run.variables) if name == ONLY or not name.startswith(HIDDEN)]
    return urlencode({name: run.variables.get(name, "") for name in names})

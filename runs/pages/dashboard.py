"""The first page: what runs, what needs attention, and whether the console can run loads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, Greatest
from django.http import HttpRequest, HttpResponse

from console.access.rights import Rights, rights_of
from console.models import Definition
from console.statuses import ACTIVE, PUBLISHED, Status
from runs.health import health
from runs.models import ChildLoad, Run
from runs.pages.lists import listed_runs
from runs.pages.live import render_live
from runs.progress import current_tasks
from runs.runnables import RUNNABLES

SHOWN = 10

_OFFERS: set[str] = set()
_NOTICES: dict[str, Callable[[Rights], Sequence[object]]] = {}
_COUNTS: dict[str, tuple[str, Callable[[], int | None]]] = {}


@dataclass
class UnderWay:
    run: Run
    rows_done: int
    rows_expected: int
    counts: dict[str, int] = field(default_factory=dict)  # of children, by status


class About(NamedTuple):
    """A notice that stands for a definition's failed runs too."""

    definition: Definition
    state: object


def offer_when_empty(template_name: str) -> None:
    """Lets another app put a button on the dashboard until the first run."""
    _OFFERS.add(template_name)


def count_on_dashboard(label: str, url_name: str, count: Callable[[], int | None]) -> None:
    """Lets another app show administrators how many things need attention. With a count of None, it has no tile."""
    _COUNTS[label] = url_name, count


def show_notices(template_name: str, find: Callable[[Rights], Sequence[object]]) -> None:
    """Lets another app show trouble that is no run's. The template gets what was found as `notices`, if anything."""
    _NOTICES[template_name] = find


def dashboard(request: HttpRequest) -> HttpResponse:
    rights = rights_of(request)
    runs = listed_runs(rights)
    active, failed = runs.filter(status__in=ACTIVE), unresolved_failures(runs)
    notices = [(template, found) for template, find in _NOTICES.items() if (found := find(rights))]
    noticed = [each.definition for _, found in notices for each in found if isinstance(each, About)]
    failed = failed.exclude(definition__in=noticed)  # or it would count twice
    counts = _COUNTS if rights.may_edit else {}
    context = {
        "health": health(),
        "active_count": active.count(),
        "active": _under_way(list(active[:SHOWN])),
        "failed_count": failed.count(),
        "failed": list(failed[:SHOWN]),
        "recent": list(runs.exclude(status__in=ACTIVE)[:SHOWN]),
        "runnable": rights.definitions.filter(kind__in=RUNNABLES).order_by("-updated_at")[:SHOWN],
        "counts": [(label, url, it) for label, (url, count) in counts.items() if (it := count()) is not None],
        "offers": sorted(_OFFERS),
        "all_notices": notices,
        "notice_count": sum(len(found) for _, found in notices),
    }
    return render_live(request, "runs/dashboard.html", "runs/_dashboard.html", context)


def unresolved_failures(among: QuerySet[Run]) -> QuerySet[Run]:
    """Failed runs that no success of the same definition has followed."""

    def latest(status: Status) -> Coalesce:
        runs = Run.objects.filter(definition=OuterRef("pk"), status=status)
        # The success of one card does not settle the failure of another.
        return Coalesce(Subquery((runs.filter(only="") if status in PUBLISHED else runs).values("pk")[:1]), 0)

    # Asked of each definition, because there are few of them and very many runs.
    last_success = Greatest(*map(latest, PUBLISHED))
    failing = Definition.objects.annotate(success=last_success).filter(success__lt=latest(Status.FAILED))
    unresolved = Q(pk=None)
    for definition, success in failing.values_list("pk", "success"):
        unresolved |= Q(definition=definition, pk__gt=success)
    return among.filter(unresolved, status=Status.FAILED)


def _under_way(runs: list[Run]) -> list[UnderWay]:
    found = {run.pk: UnderWay(run, rows_done=run.loaded, rows_expected=run.loaded) for run in runs}
    children = ChildLoad.objects.filter(load__step__run__in=runs)
    for run_id, status, count in children.values_list("load__step__run", "status").annotate(Count("pk")):
        found[run_id].counts[status] = count
    tasks = current_tasks().filter(load__step__run__in=runs).values_list("load__step__run")
    for run_id, done, expected in tasks.annotate(Sum("rows_done"), Sum("rows_expected")):
        found[run_id].rows_done += done
        found[run_id].rows_expected += max(done, expected)
    return list(found.values())

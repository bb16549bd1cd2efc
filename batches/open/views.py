"""The Files tab of an open batch."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from batches.models import OpenFile
from batches.open import fixing, preview
from batches.open.deadlines import outlooks
from batches.open.folders import Folder
from batches.open.forms import FixForm
from batches.open.granted import check_name_is_granted
from batches.open.lineup import Lineup, turn_of
from batches.open.names import name_forms
from batches.open.planning import Planner
from batches.spec import BATCH, Batch
from console import definitions
from console.access.rights import rights_of
from console.errors import EXPLAINED
from console.models import Definition
from console.requests import as_id
from console.responses import dismissing
from console.statuses import ACTIVE
from console.views import definition_or_404
from runs.runnables import circumstances
from runs.schedules.timing import checked
from runs.schedules.wording import in_words, on_its_clock

PAGE_SIZE = 25
State = OpenFile.State
_PLANS = ("load__sealed_plan", "load__completed_plan", "load__fields", "load__outcome")


def open_batch_or_404(pk: int) -> tuple[Definition, Batch]:
    definition = definition_or_404(BATCH, pk)
    if not (batch := definitions.read(BATCH, definition)).is_open:
        raise Http404
    return definition, batch


def changed() -> HttpResponse:
    """Closes the dialog, and has the tab fetch itself again."""
    return trigger_client_event(dismissing(HttpResponse(status=204)), "files-changed", {"target": "body"})


def tab(request: HttpRequest, pk: int) -> HttpResponse:
    definition, batch = open_batch_or_404(pk)
    folder, search = Folder.of(batch), request.GET.get("file", "").replace("\0", "").strip()
    taken = OpenFile.objects.filter(folder=folder.key).select_related("load__step").defer(*_PLANS)
    taken = taken.annotate(run_of=F("run__definition"))  # a pipeline may have run the batch
    past = taken.exclude(state__in=(State.WAITING, State.REJECTED)).filter(name__icontains=search)
    context: dict[str, Any] = {
        "definition": definition,
        "folder": folder,
        "name_forms": name_forms(batch.separator, batch.is_multi_period),
        "search": search,
        "rejected": _paged(request, "rejected", taken.filter(state=State.REJECTED).order_by("pk")),
        "past": _paged(request, "past", past.order_by("-run_id", "-pk")),
        "expected": [
            (each, in_words(checked(each.expected.by)), each.next_at and on_its_clock(each.next_at, each.expected.by))
            for each in outlooks(definition, batch, timezone.now())
        ],
        "is_live": batch.watch or definition.runs.filter(status__in=ACTIVE).exists(),
    }
    try:
        lineup = preview.next_run(batch, circumstances(request.user.pk))
        context["queued"] = _paged(request, "queued", lineup.entries)
        preview.look_closely(lineup, context["queued"]["page"])
    except EXPLAINED as problem:
        context["problem"] = problem
    return render(request, "batches/open/_lists.html", context)


def _paged(request: HttpRequest, name: str, rows: Any) -> dict[str, Any]:
    """The page has several lists, so each has a parameter of its own."""
    page: Page[Any] = Paginator(rows, PAGE_SIZE).get_page(request.GET.get(name))

    def address(number: int) -> str:
        query = request.GET.copy()
        query["tab"], query[name] = "files", str(number)
        return f"?{query.urlencode()}"

    return {"page": page, "before": address(page.number - 1), "after": address(page.number + 1)}


def _chosen(request: HttpRequest, batch: Batch) -> OpenFile:
    """One that a run has taken, or else one that is still in the folder."""
    if pk := as_id(request.GET.get("taken")):
        return get_object_or_404(OpenFile, pk=pk, folder=Folder.of(batch).key)
    return OpenFile(name=request.GET.get("dropped", ""), taken_at=timezone.now())


def fix(request: HttpRequest, pk: int) -> HttpResponse:
    definition, batch = open_batch_or_404(pk)
    file, folder = _chosen(request, batch), Folder.of(batch)
    form = FixForm(request.POST, request.FILES) if request.method == "POST" else FixForm(initial={"name": file.name})

    def save() -> None:
        name, content, is_confirmed = (form.cleaned_data[key] for key in ("name", "content", "confirmed"))
        check_name_is_granted(rights_of(request), batch, file.name, must_be_readable=False)
        check_name_is_granted(rights_of(request), batch, name)
        if file.pk:
            fixing.requeue(folder, file.pk, name, content, request.user.get_username() if is_confirmed else "")
        else:
            fixing.rename_dropped(folder, file.name, name)

    if form.is_valid():
        if not (problem := _tried(save)):
            return changed()
        form.add_error(None, problem)
    return render(request, "batches/open/_fix.html", {"definition": definition, "file": file, "form": form})


def reading(request: HttpRequest, pk: int) -> HttpResponse:
    """How a name that is being typed would be read."""
    _, batch = open_batch_or_404(pk)
    file = _chosen(request, batch)
    file.name = request.GET.get("name", "").strip()
    file.become(State.WAITING)
    lineup = Lineup(Planner(batch, circumstances(request.user.pk), creates=False), [file], [])
    lineup.plan(lineup.entries)
    loaded = OpenFile.objects.filter(folder=Folder.of(batch).key, state=State.LOADED, taken_at__gte=file.taken_at)
    overtaken = [each for each in loaded.filter(povs__overlap=file.povs) if turn_of(each) > turn_of(file)]
    return render(request, "batches/open/_reading.html", {"entry": lineup.entries[0], "overtaken": overtaken})


def discard(request: HttpRequest, pk: int) -> HttpResponse:
    _, batch = open_batch_or_404(pk)
    file, folder, problem = _chosen(request, batch), Folder.of(batch), ""

    def remove() -> None:
        check_name_is_granted(rights_of(request), batch, file.name, must_be_readable=False)
        if file.pk:
            fixing.discard(folder, file.pk, request.user.get_username())
        else:
            fixing.delete_dropped(folder, file.name)

    if request.method == "POST" and not (problem := _tried(remove)):
        return changed()
    return render(request, "batches/open/_discard.html", {"file": file, "problem": problem})


@require_POST
def requeue_all(request: HttpRequest, pk: int) -> HttpResponse:
    _, batch = open_batch_or_404(pk)
    folder = Folder.of(batch)

    def requeue() -> None:
        for file in OpenFile.objects.filter(folder=folder.key, state=State.REJECTED, is_repeat=False):
            check_name_is_granted(rights_of(request), batch, file.name, must_be_readable=False)
        fixing.requeue_rejected(folder)

    if problem := _tried(requeue):
        return render(request, "batches/open/_problem.html", {"problem": problem})
    return changed()


def _tried(work: Callable[[], object]) -> str:
    """Returns what went wrong, if anything did."""
    try:
        work()
    except (*EXPLAINED, PermissionDenied) as problem:
        return str(problem)
    except OSError as error:
        return f"The inbox could not be changed: {error.strerror}."
    return ""

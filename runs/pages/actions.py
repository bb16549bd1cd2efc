"""Cancel, retry, release and undo. Each leads back to the run, where a refusal shows as a message."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views import View
from django.views.decorators.http import require_POST

from console.errors import RefusedError
from console.responses import go_to
from runs import control
from runs.models import ChildLoad, Run
from runs.pages.plans import readable_plan
from runs.releasing import held_children, release_run
from runs.undoing import steps_undoing_jobs, undo_run, undoable


class Cancel(View):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        return render(request, "runs/_cancel.html", {"run": get_object_or_404(Run, pk=pk)})

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        return _asked(request, pk, lambda run, by: control.cancel(run.pk, by))


class Undo(View):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        run = get_object_or_404(Run, pk=pk)
        loads = [(load, readable_plan(load)) for load in undoable(run).select_related("step")]
        try:
            return render(request, "runs/_undo.html", {"run": run, "loads": loads, "steps": steps_undoing_jobs(run)})
        except RefusedError as refusal:
            return render(request, "runs/_undo.html", {"run": run, "problem": refusal})

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        return _asked(request, pk, undo_run)


class Release(View):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        run = get_object_or_404(Run, pk=pk)
        held = held_children(run)
        return render(request, "runs/_release.html", {"run": run, "children": held[:10], "more": held[10:].count()})

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        return _asked(request, pk, release_run)


@require_POST
def retry(request: HttpRequest, pk: int, child_pk: int | None = None) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    child = None if child_pk is None else get_object_or_404(ChildLoad, pk=child_pk, load__step__run=run)
    try:
        control.retry(run.pk, request.user.get_username(), child)
    except RefusedError as refusal:
        messages.error(request, str(refusal))
    stays = "stay" in request.GET and run.definition  # on the page of what it runs, such as a board
    return go_to(request, (stays or run).get_absolute_url())


def _asked(request: HttpRequest, pk: int, act: Callable[[Run, str], Run | None]) -> HttpResponse:
    """Leads to the run that `act` has started, if it has started one."""
    run = get_object_or_404(Run, pk=pk)
    try:
        run = act(run, request.user.get_username()) or run
    except RefusedError as refusal:
        messages.error(request, str(refusal))
    return go_to(request, run.get_absolute_url())

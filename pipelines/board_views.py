from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from console.views import definition_or_404
from pipelines.board import board_of, shown_runs, state_of
from pipelines.spec import PIPELINE


def page(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "pipelines/board.html", {"board": board_of(definition_or_404(PIPELINE, pk))})


def cards(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "pipelines/board/_cards.html", {"board": board_of(definition_or_404(PIPELINE, pk))})


@require_POST
def changes(request: HttpRequest, pk: int) -> HttpResponse:
    """For polling. The browser says what it shows, and only the job cards that differ are drawn again."""
    definition = definition_or_404(PIPELINE, pk)
    runs = shown_runs(definition)
    if request.POST.get("state") == state_of(definition, runs) and not any(run.is_active for run in runs):
        return HttpResponse(status=204)
    board = board_of(definition, runs, seen=set(request.POST.get("seen", "").split()))
    return render(request, "pipelines/board/_cards.html", {"board": board})


def reload_board(
    response: HttpResponse | None = None, say: str = "", focus: str = "", problem: str = ""
) -> HttpResponse:
    """`say` is for screen readers, and `focus` is the id of an element of the reloaded board."""
    detail = {"target": "body", "say": say, "focus": focus, "problem": problem}
    return trigger_client_event(response or HttpResponse(status=204), "outdated", detail)

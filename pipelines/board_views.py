from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from console.views import definition_or_404
from pipelines.board import board_of
from pipelines.spec import PIPELINE


def page(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "pipelines/board.html", {"board": board_of(definition_or_404(PIPELINE, pk))})


def cards(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "pipelines/board/_cards.html", {"board": board_of(definition_or_404(PIPELINE, pk))})


def reload_board(
    response: HttpResponse | None = None, say: str = "", focus: str = "", problem: str = ""
) -> HttpResponse:
    """`say` is for screen readers, and `focus` is the id of an element of the reloaded board."""
    detail = {"target": "body", "say": say, "focus": focus, "problem": problem}
    return trigger_client_event(response or HttpResponse(status=204), "outdated", detail)

"""The page that compares a replication's target with its source, and repairs it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views import View

from console.errors import RefusedError
from console.responses import go_to
from console.views import definition_or_404
from engine.replication.findings import ShownRow
from replication.comparisons.models import Comparison
from replication.comparisons.running import start_comparing
from replication.spec import REPLICATION
from replication.state import state_of
from runs.health import health
from runs.pages.live import render_live

_KINDS = {"missing": "Missing", "changed": "Different", "extra": "Extra"}


class Compare(View):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = definition_or_404(REPLICATION, pk)
        comparison = Comparison.objects.filter(pk=pk).select_related("run").first() or Comparison()
        is_active = bool(comparison.run and comparison.run.is_active)
        findings = None if is_active else comparison.findings
        context = {
            "definition": definition,
            "comparison": comparison,
            "run": comparison.run,
            "health": health() if is_active else None,
            "findings": findings,
            "shown": [(_KINDS[row.kind], row.range_number, _lines(row)) for row in findings.shown] if findings else [],
        }
        return render_live(request, "replication/compare/page.html", "replication/compare/_live.html", context)

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        return _started(request, pk, repairs=False)


class Repair(View):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = definition_or_404(REPLICATION, pk)
        comparison = Comparison.objects.filter(pk=pk).first() or Comparison()
        context = {"definition": definition, "findings": comparison.findings, "state": state_of(definition)}
        return render(request, "replication/compare/_repair.html", context)

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        return _started(request, pk, repairs=True)


def _started(request: HttpRequest, pk: int, repairs: bool) -> HttpResponse:
    try:
        start_comparing(definition_or_404(REPLICATION, pk), request.user.get_username(), repairs)
    except RefusedError as refusal:
        messages.error(request, str(refusal))
    return go_to(request, reverse("replications:compare", args=[pk]))


def _lines(row: ShownRow) -> list[tuple[str, list[tuple[str | None, bool]]]]:
    """For each side that has the row, its values and whether each differs."""
    sides = ("Source", row.source), ("Target", row.target)
    return [(side, [(it, at in row.differing) for at, it in enumerate(values)]) for side, values in sides if values]

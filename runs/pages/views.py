from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from runs.models import Run
from runs.pages.live import render_live


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    return render_live(request, "runs/detail.html", "runs/_run.html", {"run": get_object_or_404(Run, pk=pk)})

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.views import definition_or_404
from pipelines.spec import PIPELINE


def page(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "pipelines/board.html", {"definition": definition_or_404(PIPELINE, pk)})

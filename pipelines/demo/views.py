from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from console.errors import EXPLAINED
from console.responses import go_to
from pipelines.demo.install import install


@require_POST
def add(request: HttpRequest) -> HttpResponse:
    try:
        pipeline = install()
    except EXPLAINED as error:
        messages.error(request, f"The demo was not added. {error}")
        return go_to(request, "/")
    messages.success(request, "The demo is ready. Choose Preview and run to see how its ledger splits, and to load it.")
    return go_to(request, pipeline.get_absolute_url())

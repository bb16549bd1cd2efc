"""The workers page."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from console.access.rights import Rights
from runs.deployment import Deployment
from runs.health import SILENT_AFTER, health
from runs.leadership import leader
from runs.models import Process
from runs.pages.live import render_live


def workers(request: HttpRequest) -> HttpResponse:
    processes = list(
        Process.objects.select_related("task__load__step__run").defer(
            "task__load__sealed_plan", "task__load__completed_plan", "task__load__step__run__remembered"
        )
    )
    coordinators = [each for each in processes if each.role == Process.Role.COORDINATOR]
    context = {
        "health": health(),
        "workers": [each for each in processes if each.role == Process.Role.WORKER],
        "coordinators": coordinators,
        "leader": leader(coordinators),
        "silent_before": timezone.now() - SILENT_AFTER,
        "machines": Process.objects.aggregate(count=Count("host", distinct=True))["count"],
        "held_since": Deployment.present().held_since,
    }
    return render_live(request, "operations/workers.html", "operations/_workers.html", context)


@require_POST
def resume(request: HttpRequest) -> HttpResponse:
    Deployment.change(held_since=None)
    messages.success(request, "Schedules, watched folders and replications go on.")
    return redirect("operations:workers")


def holds(rights: Rights) -> list[object]:
    return [since] if rights.may_edit and (since := Deployment.present().held_since) else []

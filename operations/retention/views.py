from datetime import timedelta
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST
from msgspec import structs

from console import definitions
from console.forms import DefinitionForm
from console.models import Definition
from console.views import DefinitionEdit
from operations.retention.archived_files import archived_before
from operations.retention.old_runs import deletable, ended_before
from runs.deployment import Deployment
from runs.retention import MAX_DAYS, MAX_STAGING_HOURS, RETENTION, Retention, retention


def _days(label: str, help_text: str) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": "For ever"})
    return forms.IntegerField(
        label=label, help_text=help_text, min_value=1, max_value=MAX_DAYS, required=False, widget=widget
    )


class RetentionForm(DefinitionForm[Retention]):
    run_days = _days("Days to keep runs", "With their logs, control totals and notifications. Loaded rows stay.")
    archive_days = _days(
        "Days to keep archived files",
        "Those that open batches have loaded, or that were discarded. Rejected ones stay.",
    )
    staging_hours = forms.IntegerField(
        label="Hours to keep a failed load's staged rows",
        help_text="A retry within this time need not read them again. A change holds for later failures.",
        min_value=0,
        max_value=MAX_STAGING_HOURS,
    )

    def initial_from(self, stored: Retention) -> dict[str, Any]:
        return structs.asdict(stored)

    def definition_data(self, stored: Retention | None) -> dict[str, Any]:
        return {"name": (stored or retention()).name, **self.cleaned_data}


class RetentionEdit(DefinitionEdit[Retention]):
    kind = RETENTION
    form_class = RetentionForm
    template_name = "operations/retention.html"

    @cached_property
    def original(self) -> Definition | None:
        return definitions.only(RETENTION)

    def initial(self) -> dict[str, Any]:
        return structs.asdict(retention())

    def url_after(self, saved: Definition) -> str:
        return reverse("retention:list")


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    """What the next clean-up would delete, under the values as they are typed."""
    form, now = RetentionForm(request.POST), timezone.now()
    context: dict[str, Any] = {"is_valid": form.is_valid(), **form.cleaned_data}
    if days := form.cleaned_data.get("run_days"):
        context["runs"] = deletable(now - timedelta(days)).count()
        context["needed_runs"] = ended_before(now - timedelta(days)).count() - context["runs"]
    if days := form.cleaned_data.get("archive_days"):
        sizes = [location.stat().st_size for location in archived_before(now - timedelta(days))]
        context |= {"files": len(sizes), "bytes": sum(sizes)}
    return render(request, "operations/_retention_preview.html", context)


def last_sweep(request: HttpRequest) -> HttpResponse:
    return render(request, "operations/_last_sweep.html", {"deployment": Deployment.present()})


@require_POST
def sweep_now(request: HttpRequest) -> HttpResponse:
    Deployment.change(swept_at=None, swept="")
    messages.success(request, "The clean-up starts in a moment, under the saved settings.")
    return redirect("retention:list")

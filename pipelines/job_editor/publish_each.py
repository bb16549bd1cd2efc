"""The job editor's offer to publish each child as it finishes."""

from contextlib import suppress

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from msgspec import structs

from console import definitions
from console.errors import EXPLAINED
from console.views import definition_or_404
from engine.postgres.part_probing import objection
from pipelines.job_editor.form import JobForm
from pipelines.job_editor.job_types import Section
from pipelines.jobs.smart_split import SmartSplitJob
from pipelines.spec import PIPELINE, Pipeline


def _fields(_: Pipeline) -> dict[str, forms.Field]:
    return {
        "publish_each": forms.BooleanField(
            label="Publish each child as it finishes",
            required=False,
            help_text="A child that fails then leaves the others in the target.",
        )
    }


PUBLISH_EACH = Section(42, "pipelines/editor/_publish_each.html", _fields)


@require_POST
def offer(request: HttpRequest, pk: int) -> HttpResponse:
    """Why the job as it is entered could not do so. A job with other faults is left to the preview."""
    pipeline = definitions.read(PIPELINE, definition_or_404(PIPELINE, pk))
    entered = request.POST.copy()
    entered.pop("publish_each", None)
    form, error = JobForm(pipeline, {}, entered), None
    with suppress(*EXPLAINED):
        if not form.faults() and isinstance(job := form.job(pipeline.defaults), SmartSplitJob):
            error = objection(structs.replace(job, publish_each=True).outline(pipeline.defaults))
    return render(request, "pipelines/editor/_publish_each_reason.html", {"reason": error and error.reason})

"""What the job editor asks of the real source and target while it is open."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from console import definitions
from console.choices import lists_choices
from console.errors import EXPLAINED, RefusedError
from console.views import definition_or_404
from engine.preview import source_columns
from engine.split_methods.periods import METHODS_OF
from integrations.column_spec import column_plans
from integrations.source_spec import source_plan
from integrations.spec import INTEGRATION
from integrations.splits import has_calendar
from pipelines.job_editor.form import JobForm
from pipelines.job_editor.integration import load_preview
from pipelines.job_editor.job_types import JOB_TYPES
from pipelines.jobs.clear import ClearJob
from pipelines.jobs.job import Job
from pipelines.spec import PIPELINE, Pipeline
from pipelines.variable_text import NoValueError


@lists_choices()
def dimensions(request: HttpRequest) -> list[str]:
    if not (name := request.POST.get("integration")):
        raise RefusedError("Choose the integration first.")
    integration = definitions.get(INTEGRATION, name)
    # A load finds a file's header by the declared names, so the list must too.
    declared = [name for column in column_plans(integration.columns) for name in column.sources]
    calendar = list(METHODS_OF) if has_calendar(integration) else []
    return list(dict.fromkeys([*calendar, *source_columns(source_plan(integration.source), settings.INBOX, declared)]))


@require_POST
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    pipeline = definitions.read(PIPELINE, definition_or_404(PIPELINE, pk))
    form = JobForm(pipeline, {}, request.POST)
    context: dict[str, Any] = {"faults": form.faults()}
    if not context["faults"]:
        try:
            job = form.job(pipeline.defaults)
            job_type = JOB_TYPES[job.type]
            clear = _clear_before(pipeline, form, job)
            context |= (
                load_preview(job, pipeline.defaults, clear) if clear else job_type.preview(job, pipeline.defaults)
            )
            context["job_type"] = job_type
        except NoValueError as error:
            context["waits_for_run"] = str(error)
        except EXPLAINED as error:
            context["problem"] = str(error)
    return render(request, "pipelines/editor/_preview.html", context)


def _clear_before(pipeline: Pipeline, form: JobForm, job: Job) -> ClearJob | None:
    """The one that would commit together with the job, at the place that the form gives it."""
    entered = form.cleaned_data
    jobs = next((stage.jobs for stage in pipeline.stages if stage.name == entered.get("stage")), ())
    earlier = [each for each in jobs[: (entered.get("sequence") or 1) - 1] if not each.disabled]
    before = earlier[-1] if earlier else None
    return before if isinstance(before, ClearJob) and before.with_next_load and before.is_loaded_by(job) else None

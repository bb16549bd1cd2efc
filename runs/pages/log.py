"""A run's log, on its page and as a file."""

from collections.abc import Iterator
from typing import Any

import django_filters
from django.db.models import F, QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header

from console.tables import SearchFilters, page_of
from runs.models import LogLine, Run
from runs.pages.overview import Overview


class LogFilters(SearchFilters):
    searched = ("text",)
    level = django_filters.ChoiceFilter("is_error", choices=[("1", "Errors only")], empty_label="All lines")
    order = django_filters.OrderingFilter(
        fields={"id": "time"}, choices=[("-time", "Newest first")], empty_label="Oldest first"
    )


def log_tab(request: HttpRequest, overview: Overview) -> dict[str, Any]:
    filters = LogFilters(request.GET, overview.run.log_lines.annotate(job=F("load__step__title")))
    return {"filter_form": filters.form, "page": page_of(request, filters.qs)}


def download(_: HttpRequest, pk: int) -> StreamingHttpResponse:
    run = get_object_or_404(Run, pk=pk)
    headers = {"Content-Disposition": content_disposition_header(True, f"run-{run.pk}.log")}
    text = as_text(run.log_lines.all())
    return StreamingHttpResponse(text, content_type="text/plain; charset=utf-8", headers=headers)


def as_text(lines: QuerySet[LogLine]) -> Iterator[str]:
    for at, is_error, job, text in lines.values_list("at", "is_error", "load__step__title", "text").iterator():
        entry = f"{job}: {text}" if job else text
        # Indented, so that a line break in a value cannot pass for a line of the log.
        entry = "\n    ".join(entry.splitlines())
        yield f"{at.isoformat(timespec='milliseconds')} {'ERROR' if is_error else 'INFO '} {entry}\n"

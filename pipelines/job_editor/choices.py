"""What the pickers of the jobs that are not loads list. Each is posted the whole form."""

from django.conf import settings
from django.http import HttpRequest
from django.urls import path

from console.choices import lists_choices
from console.errors import RefusedError
from engine import preview
from engine.postgres.catalog import find_table
from engine.postgres.session import connect
from engine.sources import TableSource
from integrations.members import LABELS, MISSING, option_of
from pipelines.jobs.database_job import postgresql
from runs.runnables import circumstances, runnable


@lists_choices()
def tables(request: HttpRequest) -> list[str]:
    return preview.table_names(postgresql(_entered(request, "connection")), request.POST.get("type") == "clear")


@lists_choices()
def columns(request: HttpRequest) -> list[str]:
    source = _table(request)
    with connect(source.database) as session:
        return list(table.columns) if (table := find_table(session, source.table)) else []


@lists_choices(LABELS)
def members(request: HttpRequest) -> list[str]:
    if not (column := request.POST.get(f"{request.GET.get('row')}-column")):
        raise RefusedError("Choose the column first.")
    found = preview.members(_table(request), settings.INBOX, column, request.POST.get("search", ""))
    return [*(option_of(member.replace("$", "$$")) for member in found), MISSING]


@lists_choices()
def variables(request: HttpRequest) -> list[str]:
    kind, _, name = _entered(request, "name").partition(" ")
    if request.POST.get("type") == "batch":
        kind, name = "batch", _entered(request, "batch")
    if not name:
        raise RefusedError("Choose what to run first.")
    return [each.name for each in runnable(kind).variables(name, circumstances(request.user.pk))]


def _entered(request: HttpRequest, key: str) -> str:
    return request.POST.get(f"{request.POST.get('type')}_{key}", "")


def _table(request: HttpRequest) -> TableSource:
    if not (table := _entered(request, "table")):
        raise RefusedError("Choose the table first.")
    return TableSource(postgresql(_entered(request, "connection")), table)


urlpatterns = [
    path("tables/", tables, name="job_tables"),
    path("columns/", columns, name="job_columns"),
    path("members/", members, name="job_members"),
    path("variables/", variables, name="job_variables"),
]

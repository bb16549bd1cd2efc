"""The list of changes, and the page of one."""

from itertools import islice

import django_filters
import django_tables2 as tables
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from console.errors import RefusedError
from console.history.differences import differences
from console.history.models import Version
from console.history.recording import seal_open_versions
from console.history.restoring import restore
from console.kinds import KINDS
from console.models import Definition
from console.responses import go_to
from console.tables import PAGE_SIZE, SearchFilters, Table, TemplateColumn, TimeColumn
from console.views import paged

SHOWN = 500  # differences


class VersionTable(Table):
    name = TemplateColumn(template_name="console/history/_name_cell.html", verbose_name="Definition")
    event = TemplateColumn(template_name="console/history/_event_cell.html", verbose_name="Change")
    author = tables.Column("By")
    at = TimeColumn(verbose_name="When", order_by="id")


class VersionFilters(SearchFilters):
    searched = ("name", "author", "summary")
    kind = django_filters.ChoiceFilter(
        label="Kind", choices=lambda: [(name, name.capitalize()) for name in sorted(KINDS)], empty_label="Any kind"
    )
    event = django_filters.ChoiceFilter(label="Change", choices=Version.Event.choices[1:], empty_label="Any change")
    key = django_filters.UUIDFilter(widget=forms.HiddenInput)


def changes(request: HttpRequest) -> HttpResponse:
    seal_open_versions(PAGE_SIZE)  # the coordinator sees to the rest of a large import
    filters = VersionFilters(request.GET, Version.objects.defer("packed", "uses"))
    table = paged(request, VersionTable(filters.qs))
    key = filters.form.cleaned_data.get("key") if filters.form.is_valid() else None
    of = key and (Definition.objects.filter(key=key).first() or Version.objects.filter(key=key).defer("packed").first())
    return render(request, "console/history/list.html", {"filter_form": filters.form, "table": table, "of": of})


def change(request: HttpRequest, pk: int) -> HttpResponse:
    seal_open_versions(pk=pk)
    version = get_object_or_404(Version, pk=pk)
    previous = version.previous
    context = {
        "version": version,
        "previous": previous,
        "present": Definition.objects.filter(key=version.key).first(),
        "is_latest": not Version.objects.filter(key=version.key, pk__gt=pk).exists(),
        "secrets_changed": previous and version.packed and previous.packed and previous.secrets != version.secrets,
    }
    return render(
        request, "console/history/detail.html", context | shown(previous and previous.content, version.content)
    )


def restore_version(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(Version, pk=pk, open_in=None)
    present = Definition.objects.filter(key=version.key).first()
    context = {"version": version, "present": present}
    if request.method == "POST":
        try:
            restored = restore(version)
        except RefusedError as refusal:
            context["problem"] = f"{refusal} Nothing was changed."  # type: ignore[assignment]
        else:
            messages.success(request, f"Restored the {restored}.")
            return go_to(request, restored.get_absolute_url())
    undone = shown(present and present.exported(), version.content)
    return render(request, "console/history/_restore.html", context | undone)


def shown(before: object, after: object) -> dict[str, object]:
    """The context of console/history/_differences.html."""
    found = differences(before, after)
    return {"differences": list(islice(found, SHOWN)), "more": sum(1 for _ in found)}

"""The list of all runs, and the latest runs of one definition."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import django_filters
from django import forms
from django.db.models import QuerySet
from django.db.models.functions import Coalesce, Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from console.access.rights import Rights, rights_of
from console.models import Definition
from console.search.finders import MAX_WORDS
from console.statuses import Status
from console.tables import SearchFilters, page_of
from runs.models import Run
from runs.pages.live import render_live
from runs.pages.search import matching
from runs.runnables import RUNNABLES
from runs.visibility import visible_runs


class ZoneField(forms.CharField):
    def clean(self, value: object) -> ZoneInfo:
        try:
            return ZoneInfo(super().clean(value) or "UTC")
        except (KeyError, ValueError, OSError):
            raise forms.ValidationError(f'"{value}" is not a time zone.') from None


class ZoneFilter(django_filters.Filter):  # type: ignore[misc]
    """Filters nothing itself. The browser fills it, so that a chosen day is the day that the list shows."""

    field_class = ZoneField

    def filter(self, rows: QuerySet[Run], _: ZoneInfo) -> QuerySet[Run]:
        return rows


def _kinds() -> list[tuple[str, str]]:
    return [(kind, kind.capitalize()) for kind in sorted(RUNNABLES)]


class RunFilters(SearchFilters):
    status = django_filters.ChoiceFilter(
        choices=[choice for choice in Status.choices if choice[0] not in (Status.STAGED, Status.SKIPPED)],
        label="Status",
        empty_label="Any status",
    )
    kind = django_filters.ChoiceFilter(choices=_kinds, label="Kind", empty_label="Any kind")
    since = django_filters.DateFilter(method="on_days", label="From", widget=forms.DateInput({"type": "date"}))
    until = django_filters.DateFilter(method="on_days", label="To", widget=forms.DateInput({"type": "date"}))
    definition = django_filters.ModelChoiceFilter(
        queryset=lambda request: rights_of(request).definitions, widget=forms.HiddenInput
    )
    zone = ZoneFilter(label="Time zone", widget=forms.HiddenInput({"data-time-zone": True}))

    def search(self, rows: QuerySet[Run], _: str, text: str) -> QuerySet[Run]:
        return matching(rows, text.split()[:MAX_WORDS])

    def on_days(self, rows: QuerySet[Run], name: str, day: date) -> QuerySet[Run]:
        lookup, moment = ("at__gte", time.min) if name == "since" else ("at__lte", time.max)
        bound = datetime.combine(day, moment, self.form.cleaned_data["zone"])
        return rows.alias(at=Coalesce("started_at", "finished_at", Now())).filter(**{lookup: bound})


def listed_runs(rights: Rights) -> QuerySet[Run]:
    return visible_runs(rights).defer("variables", "remembered")


def all_runs(request: HttpRequest) -> HttpResponse:
    filters = RunFilters(request.GET, listed_runs(rights_of(request)), request=request)
    runs = filters.qs if filters.is_valid() else Run.objects.none()
    page = page_of(request, runs)
    context = {"filter_form": filters.form, "page": page, "is_live": any(run.is_active for run in page)}
    return render_live(request, "runs/list.html", "runs/_list.html", context)


def recent(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "runs/_recent.html", {"definition": get_object_or_404(Definition, pk=pk)})

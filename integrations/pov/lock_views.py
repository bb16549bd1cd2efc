"""The grid of a category's locations by a year's periods, in which points of view are locked and unlocked."""

import re
from dataclasses import dataclass
from datetime import date

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils import timezone
from django.views import View

from console.errors import RefusedError
from console.models import Definition
from console.responses import go_to
from console.tables import page_of
from engine.tally import counted
from integrations.locks import set_locked
from integrations.models import LockChange, PovLock
from integrations.pov.calendar import Calendar, Entry
from integrations.pov.categories import CATEGORY
from integrations.pov.defaults import Circumstances

RECENT_CHANGES = 15


class GridFilters(forms.Form):
    q = forms.CharField(label="Search locations", required=False, widget=forms.SearchInput)
    category = forms.CharField(widget=forms.Select)
    year = forms.CharField(widget=forms.Select)


@dataclass(frozen=True)
class Grid:
    filters: GridFilters
    category: Definition | None
    year: str
    locations: QuerySet[Definition]  # all that the search finds, on every page
    periods: list[Entry]

    @classmethod
    def asked(cls, request: HttpRequest) -> "Grid":
        """Without a choice, it shows the default category and the present year."""
        categories = {each.name: each for each in Definition.objects.filter(kind=CATEGORY.name)}
        default = Circumstances.now(request.user.pk).default("category", None)
        name = request.GET.get("category") or (default.name if default else "")
        category = categories.get(name) or next(iter(categories.values()), None)
        calendar, today = Calendar.read(), timezone.localdate()
        begun = [entry.period.year for entry in calendar.entries if (entry.period.start or date.max) <= today]
        year = next(
            (each for each in (request.GET.get("year"), *begun[-1:], *calendar.years) if each in calendar.years), ""
        )
        search = request.GET.get("q", "").replace("\0", "").strip()
        filters = GridFilters(initial={"q": search, "category": category and category.name, "year": year})
        filters.fields["category"].widget.choices = [(each, each) for each in categories]
        filters.fields["year"].widget.choices = [(each, each) for each in calendar.years]
        locations = Definition.objects.filter(kind="location", name__icontains=search).only("name", "kind")
        periods = [entry for entry in calendar.entries if entry.period.year == year]
        return cls(filters, category, year or "", locations, periods)

    def chosen_cells(self, sent: QueryDict) -> set[tuple[int, int]]:
        """A whole period is that of every location that the search finds, also on other pages."""
        found = (re.fullmatch(r"([0-9]{1,18})-([0-9]{1,18})", cell) for cell in sent.getlist("cell"))
        whole = [entry.definition.pk for entry in self.periods if str(entry.definition.pk) in sent.getlist("period")]
        everywhere = {
            (location, period) for location in self.locations.values_list("pk", flat=True) for period in whole
        }
        return {(int(cell[1]), int(cell[2])) for cell in found if cell} | everywhere


class Locks(View):
    def get(self, request: HttpRequest) -> HttpResponse:
        grid = Grid.asked(request)
        page = page_of(request, grid.locations)
        shown = PovLock.objects.filter(category=grid.category, location__in=list(page))
        locks = {(lock.location_id, lock.period_id): lock for lock in shown}
        rows = [(at, [(each, locks.get((at.pk, each.definition.pk))) for each in grid.periods]) for at in page]
        context = {"grid": grid, "page": page, "rows": rows, "changes": LockChange.objects.all()[:RECENT_CHANGES]}
        return render(request, "integrations/pov/locks.html", context)

    def post(self, request: HttpRequest) -> HttpResponse:
        grid, action = Grid.asked(request), request.POST.get("action")
        try:
            if not grid.category or grid.category.name != request.GET.get("category"):
                raise RefusedError("That category has been renamed or deleted. Look at the page again.")
            if action not in ("lock", "unlock") or not (cells := grid.chosen_cells(request.POST)):
                raise RefusedError("Tick at least one point of view first.")
            count = set_locked(grid.category, cells, action == "lock", request.user.get_username())
        except RefusedError as refusal:
            messages.error(request, str(refusal))
        else:
            done = f"{action.title()}ed {counted(count, 'point')} of view of {grid.category.name}."
            messages.success(request, done if count else f"Those were all {action}ed already.")
        return go_to(request, request.get_full_path())

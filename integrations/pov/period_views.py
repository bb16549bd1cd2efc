from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django.views import View

from console import definitions
from console.errors import RefusedError
from console.forms import show_refusal
from console.models import Definition
from console.responses import go_to
from console.tables import page_of
from console.views import DefinitionDelete, DefinitionEdit, definition_or_404
from integrations.models import PovLock
from integrations.pov import fiscal_year
from integrations.pov.calendar import Calendar
from integrations.pov.period_forms import FiscalYearForm, PeriodForm
from integrations.pov.periods import PERIOD, Period


class PeriodFilters(forms.Form):
    q = forms.CharField(label="Search", required=False, widget=forms.SearchInput)
    year = forms.CharField(required=False, widget=forms.Select)


def period_list(request: HttpRequest) -> HttpResponse:
    calendar, form = Calendar.read(), PeriodFilters(request.GET)
    form.fields["year"].widget.choices = [("", "Every year"), *((year, year) for year in calendar.years)]
    search, year = request.GET.get("q", "").strip().lower(), request.GET.get("year")
    entries = [
        each for each in calendar.entries if search in each.name.lower() and year in (each.period.year, "", None)
    ]
    page = page_of(request, entries)
    return render(request, "integrations/pov/periods.html", {"calendar": calendar, "filter_form": form, "page": page})


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(PERIOD, pk)
    context = {
        "definition": definition,
        "period": definitions.read(PERIOD, definition),
        "locks": PovLock.objects.filter(period=definition).count(),
        "users": definition.used_by.all(),
    }
    return render(request, "integrations/pov/period.html", context)


class PeriodEdit(DefinitionEdit[Period]):
    kind = PERIOD
    form_class = PeriodForm
    template_name = "integrations/pov/period_edit.html"

    def url_after(self, saved: Definition) -> str:
        return _url_of_year(saved.body["year"])


class PeriodDelete(DefinitionDelete):
    kind = PERIOD

    def consequence(self, definition: Definition) -> str:
        return "Rows that were loaded for it stay in their targets. Source rows with its codes will have no period."


class Generate(View):
    def get(self, request: HttpRequest) -> HttpResponse:
        return self._show(FiscalYearForm(request.GET) if request.GET else FiscalYearForm.proposing_next())

    def post(self, request: HttpRequest) -> HttpResponse:
        form = FiscalYearForm(request.POST)
        if form.is_valid():
            try:
                periods = fiscal_year.generate(form.fiscal_year())
            except RefusedError as refusal:
                show_refusal(form, refusal)
            else:
                messages.success(request, f"Generated {len(periods)} periods, {periods[0].name} to {periods[-1].name}.")
                return go_to(request, _url_of_year(periods[0].year))
        return self._show(form)

    def _show(self, form: FiscalYearForm) -> HttpResponse:
        periods = []
        if form.is_valid():
            try:
                periods = form.fiscal_year().periods()
                fiscal_year.check_new(periods)
            except RefusedError as refusal:
                show_refusal(form, refusal)
        problems = [error for errors in form.errors.values() for error in errors]
        context = {"form": form, "periods": periods, "problems": problems}
        return render(self.request, "integrations/pov/generate.html", context)


class YearDelete(View):
    def get(self, request: HttpRequest) -> HttpResponse:
        year = request.GET.get("year", "")
        names = [entry.name for entry in Calendar.read().entries if entry.period.year == year]
        return render(request, "integrations/pov/_delete_year.html", {"year": year, "names": names})

    def post(self, request: HttpRequest) -> HttpResponse:
        year = request.GET.get("year", "")
        try:
            fiscal_year.delete_year(year)
        except RefusedError as refusal:
            messages.error(request, f"Nothing was deleted. {refusal}")
            return go_to(request, _url_of_year(year))
        messages.success(request, f"Deleted the periods of {year}.")
        return go_to(request, reverse("periods:list"))


def _url_of_year(year: str) -> str:
    return f"{reverse('periods:list')}?{urlencode({'year': year})}"

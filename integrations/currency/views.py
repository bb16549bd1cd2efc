"""The list of rate tables, and the page of one with its rates."""

from django.contrib import messages
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django_htmx.http import HttpResponseClientRefresh

from console.errors import RefusedError
from console.models import Definition
from console.overwriting import refuse_if_changed, watch
from console.requests import posted
from console.views import DefinitionDelete, DefinitionEdit, DefinitionList, definition_or_404, paged
from integrations.currency import store
from integrations.currency.forms import RateForm
from integrations.currency.spec import RATE_TABLE, RateTable
from integrations.currency.tables import RateFilters, RatesTable, RateTablesTable
from integrations.entry_counts import count_of
from integrations.models import ExchangeRate
from integrations.named_forms import NameForm


class RateTableList(DefinitionList):
    kind = RATE_TABLE
    template_name = "currency/list.html"
    table = RateTablesTable

    def rows(self) -> QuerySet[Definition]:
        return super().rows().annotate(rates=count_of(ExchangeRate, "table"))


class RateTableEdit(DefinitionEdit[RateTable]):
    kind = RATE_TABLE
    form_class = NameForm
    template_name = "currency/_edit.html"


class RateTableDelete(DefinitionDelete):
    kind = RATE_TABLE

    def consequence(self, definition: Definition) -> str:
        count = ExchangeRate.objects.filter(table=definition).count()
        return f"Its rates ({count:,}) are removed with it. Amounts that were converted with them stay."


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(RATE_TABLE, pk)
    filters = RateFilters(request.GET, ExchangeRate.objects.filter(table=definition))
    period = Definition.objects.filter(kind="period", name=OuterRef("period"))
    rates = filters.qs.annotate(is_known=Exists(period)).alias(starts=Subquery(period.values("body__start")))
    context = {
        "definition": definition,
        "users": definition.used_by.all(),
        "filter_form": filters.form,
        "table": paged(request, RatesTable(rates)),
    }
    return render(request, "currency/detail.html", context)


def edit_rate(request: HttpRequest, pk: int, rate_id: int | None = None) -> HttpResponse:
    table = definition_or_404(RATE_TABLE, pk)
    rate = get_object_or_404(ExchangeRate, table_id=pk, pk=rate_id) if rate_id else None
    shown = {name: f"{store.trimmed(it):f}" for name in ("average", "ending") if (it := getattr(rate, name, None))}
    form = RateForm(posted(request), model_to_dict(rate) | shown if rate else None)
    watch(form, stored := rate and form.initial)
    if form.is_valid():
        try:
            refuse_if_changed(form, stored, table)
            store.save_rate(pk, form.rate(), rate_id)
        except RefusedError as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, "Saved the rate.")
            return HttpResponseClientRefresh()
    return render(request, "currency/_edit_rate.html", {"form": form, "rate": rate})


def delete_rate(request: HttpRequest, pk: int, rate_id: int) -> HttpResponse:
    rate = get_object_or_404(ExchangeRate, table_id=pk, pk=rate_id)
    if request.method != "POST":
        return render(request, "currency/_delete_rate.html", {"rate": rate})
    store.delete_rate(rate)
    messages.success(request, f"Deleted the rates from {rate}.")
    return HttpResponseClientRefresh()

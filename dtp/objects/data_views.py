"""The rows of an object's active table, archive and change log."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.errors import EXPLAINED
from console.tables import PAGE_SIZE, page_of
from console.views import definition_or_404
from dtp.objects.header import header
from dtp.objects.spec import OBJECT, object_plan
from dtp.objects.storing import looking
from engine.partitioned.contents import Contents
from engine.partitioned.plan import ObjectPlan
from engine.slices import EVERYTHING


class DataFilters(forms.Form):
    table = forms.ChoiceField(required=False)
    partition = forms.ChoiceField(required=False)

    def __init__(self, data: Any, plan: ObjectPlan) -> None:
        super().__init__(data)
        tables = {"": "Loaded rows", "archive": "Archive"}
        if plan.structure.kind == "datastore":
            tables |= {"": "Active table", "log": "Change log"}
        partitions = {"": "Every partition"} | {each.name: each.name for each in plan.partitions}
        for name, choices in {"table": tables, "partition": partitions}.items():
            self.fields[name].choices = list(choices.items())  # type: ignore[attr-defined]


def data(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(OBJECT, pk)
    plan = object_plan(definition)
    filters = DataFilters(request.GET, plan)
    filters.is_valid()  # a choice that is no longer there counts as none
    chosen = filters.cleaned_data
    context = header(definition, "data") | {"filter_form": filters}
    try:
        with looking(plan) as (session, storage):
            if storage:
                checks = {each.name: storage.checks[each.number] for each in storage.partitions}
                partition = chosen.get("partition", "")
                if partition and partition not in checks:
                    checks = {each.name: each.slice for each in plan.partitions}  # the storage has yet to follow
                contents = Contents(session, storage, chosen.get("table") or "data", checks.get(partition, EVERYTHING))
                count, totals = contents.count_and_totals()
                page = page_of(request, range(count))
                sample = contents.rows((page.number - 1) * PAGE_SIZE, PAGE_SIZE, list(plan.structure.columns))
                context |= {"count": count, "totals": totals.items(), "page": page, "sample": sample}
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "dtp/objects/data.html", context)

"""Adds, edits and deletes rules: one at a time, or a file of them."""

from django.contrib import messages
from django.forms import model_to_dict
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django_htmx.http import HttpResponseClientRefresh

from console.errors import EXPLAINED, RefusedError
from console.forms import show_refusal
from console.overwriting import refuse_if_changed, watch
from console.requests import posted
from console.views import definition_or_404
from engine.spreadsheets import FORMATS
from engine.tally import counted
from integrations.locations import rule_files, store
from integrations.locations.forms import ImportForm, RuleForm
from integrations.locations.importing import import_rules, planned_import
from integrations.locations.spec import LOCATION
from integrations.locations.tables import RuleFilters
from integrations.locations.uploads import lines_of


def edit_rule(request: HttpRequest, pk: int, rule_id: int | None = None) -> HttpResponse:
    location = definition_or_404(LOCATION, pk)
    rule = get_object_or_404(store.rules_of(pk), pk=rule_id) if rule_id else None
    initial = model_to_dict(rule) | {"type": rule.type} if rule else _proposal(pk, request.GET.get("column"))
    form = RuleForm(pk, posted(request), initial=initial)
    watch(form, stored := rule and initial)
    if form.is_valid():
        try:
            refuse_if_changed(form, stored, location)
            store.save_rule(pk, form.entry(), rule)
        except RefusedError as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, "Saved the rule.")
            return HttpResponseClientRefresh()
    return render(request, "locations/_edit_rule.html", {"form": form, "rule": rule})


def delete_rules(request: HttpRequest, pk: int, rule_id: int | None = None) -> HttpResponse:
    """One rule, or all that the URL's filters show."""
    definition_or_404(LOCATION, pk)
    filters = RuleFilters(request.GET, store.rules_of(pk), store.columns_of(pk))
    rules = filters.qs if filters.is_valid() else store.rules_of(pk).none()
    if rule_id:
        rules = rules.filter(pk=rule_id)
    if request.method != "POST":
        return render(request, "locations/_delete_rules.html", {"count": rules.count(), "first": rules[:5]})
    count = store.delete_rules(pk, rules)
    messages.success(request, f"Deleted {counted(count, 'rule')}.")
    return HttpResponseClientRefresh()


def import_file(request: HttpRequest, pk: int) -> HttpResponse:
    """The browser keeps the file, and sends it once to see what it would do and once more to do it."""
    definition_or_404(LOCATION, pk)
    if request.method != "POST":
        return render(request, "locations/_import.html", {"form": ImportForm(pk)})
    form = ImportForm(pk, request.POST, request.FILES)
    if not form.is_valid():
        return render(request, "locations/_import_plan.html", {"problem": next(iter(form.errors.values()))[0]})
    removes_others = form.cleaned_data["mode"] == "replace"
    try:
        entries = rule_files.from_rows(lines_of(form.cleaned_data["file"]), form.cleaned_data["column"])
        if "confirmed" not in request.POST:
            return render(request, "locations/_import_plan.html", {"plan": planned_import(pk, entries, removes_others)})
        done = import_rules(pk, entries, removes_others)
    except EXPLAINED as error:
        return render(request, "locations/_import_plan.html", {"problem": str(error)})
    counts = f"{len(done.added):,} added, {len(done.replaced):,} replaced, {len(done.removed):,} removed"
    messages.success(request, f"Imported the rules: {counts}.")
    return HttpResponseClientRefresh()


def export_file(request: HttpRequest, pk: int, ending: str) -> HttpResponse:
    location = definition_or_404(LOCATION, pk)
    if ending not in FORMATS:
        raise Http404
    write, content_type = FORMATS[ending]
    content = write(rule_files.HEADER, rule_files.as_rows(store.entries(store.rules_of(pk))))
    disposition = content_disposition_header(True, f"{location.name} rules.{ending}")
    return HttpResponse(content, content_type=content_type, headers={"Content-Disposition": disposition})


def _proposal(location_id: int, column: str | None) -> dict[str, object]:
    latest = store.rules_of(location_id).order_by("-id").values_list("column", flat=True).first()
    return {"column": column or latest, "order": 0}

"""Groups of replications, which are set up, started and paused together."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views import View
from django.views.decorators.http import require_POST

from console import definitions
from console.errors import EXPLAINED, RefusedError
from console.forms import show_refusal
from console.models import Definition
from console.responses import go_to
from console.tables import DefinitionFilters, page_of
from console.views import DefinitionEdit, definition_or_404
from engine.postgres.catalog import split_name
from engine.tally import counted
from replication import control
from replication.pages.group_forms import GroupForm, TablesForm
from replication.pages.lists import groups, listing, with_states
from replication.pages.monitor import asked
from replication.spec import GROUP, REPLICATION, Group
from runs.pages.live import render_live

SHOWN_TABLES = 200


def all_groups(request: HttpRequest) -> HttpResponse:
    filters = DefinitionFilters(request.GET, groups())
    page = page_of(request, filters.qs)
    return render(request, "replication/groups/list.html", {"filter_form": filters.form, "page": page})


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = get_object_or_404(groups(), pk=pk)
    context = {"definition": definition, "group": definitions.read(GROUP, definition)}
    context |= listing(request, control.members(definition))
    return render_live(request, "replication/groups/detail.html", "replication/_list.html", context)


class GroupEdit(DefinitionEdit[Group]):
    kind = GROUP
    form_class = GroupForm
    template_name = "replication/groups/_edit.html"


class AddTables(View):
    """To the group that the URL names, or to a new one. All of them are added, or none."""

    def get(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        definition = definition_or_404(GROUP, pk) if pk else None
        initial = {}
        if definition and (member := control.members(definition).order_by("pk").last()):
            last = definitions.read(REPLICATION, member)
            initial = {"source_connection": last.source.connection, "target_connection": last.target.connection}
            if last.target.table != last.source.table:
                initial["target_schema"] = split_name(last.target.table)[0] or ""
        return self._show(definition, GroupForm(), TablesForm(initial=initial))

    def post(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        definition = definition_or_404(GROUP, pk) if pk else None
        form, tables = GroupForm(request.POST), TablesForm(request.POST)
        if tables.is_valid() and (definition or form.is_valid()):
            try:
                added = tables.replications(definition.name if definition else form.group().name)
                with definitions.editing():
                    saved = definition or definitions.save(GROUP, form.group())
                    for each in added:
                        with definitions.about(f"the replication of {each.source.table}"):
                            definitions.save(REPLICATION, each)
            except RefusedError as refusal:
                show_refusal(form if refusal.field in form.fields else tables, refusal)
            except EXPLAINED as error:
                tables.add_error("source_connection", str(error))
            else:
                messages.success(request, f"Added {counted(len(added), 'table')} to the {saved}.")
                return go_to(request, saved.get_absolute_url())
        return self._show(definition, form, tables)

    def _show(self, definition: Definition | None, form: GroupForm, tables: TablesForm) -> HttpResponse:
        context = {"definition": definition, "form": form, "tables": tables}
        return render(self.request, "replication/groups/add_tables.html", context)


@require_POST
def table_choices(request: HttpRequest) -> HttpResponse:
    """The tables that are ticked, and the first of those that match the search."""
    form, search = TablesForm(request.POST), request.POST.get("search", "").strip().lower()
    context: dict[str, object] = {}
    if form["source_connection"].value():
        try:
            offered = form.offered(request.POST.get("group", ""))
        except EXPLAINED as error:
            context = {"problem": str(error), "kept": request.POST.getlist("tables")}
        else:
            matching = [table for table in offered if search in table.lower()]
            ticked = set(request.POST.getlist("tables"))
            if request.POST.get("tick") == "all":
                ticked.update(matching)
            elif request.POST.get("tick") == "none":
                ticked.clear()
            shown = ticked.union(matching[:SHOWN_TABLES])
            rows = [(table, why, table in ticked and not why) for table, why in offered.items() if table in shown]
            context = {"is_chosen": True, "rows": rows, "unshown": len(set(matching) - shown)}
    return render(request, "replication/groups/_table_choices.html", context)


class Start(View):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = definition_or_404(GROUP, pk)
        waiting = with_states(list(control.members(definition).exclude(follower__is_started=True)))
        return render(request, "replication/groups/_start.html", {"definition": definition, "rows": waiting})

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        return asked(request, definition_or_404(GROUP, pk), control.start_group)


@require_POST
def pause(request: HttpRequest, pk: int) -> HttpResponse:
    return asked(request, definition_or_404(GROUP, pk), control.pause_group)


class Delete(View):
    """With its replications."""

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = definition_or_404(GROUP, pk)
        context = {
            "definition": definition,
            "tables": [it.body["source"]["table"] for it in control.members(definition)],
        }
        return render(request, "replication/groups/_delete.html", context)

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = definition_or_404(GROUP, pk)
        try:
            with definitions.editing():
                for each in (*control.members(definition), definition):
                    definitions.delete(each)
        except RefusedError as refusal:
            messages.error(request, f"Nothing was deleted. {refusal}")
            return go_to(request, definition.get_absolute_url())
        messages.success(request, f"Deleted the {definition}.")
        return go_to(request, reverse("replication_groups:list"))

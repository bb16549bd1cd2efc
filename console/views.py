"""The list, edit and delete pages that every kind of definition has."""

from functools import cached_property
from typing import Any, ClassVar, Generic

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views import View
from django_tables2 import RequestConfig

from console import definitions
from console.access.rights import rights_of
from console.errors import RefusedError
from console.forms import DefinitionForm
from console.kinds import Kind, S
from console.models import Definition
from console.overwriting import refuse_if_changed, watch
from console.responses import go_to
from console.tables import PAGE_SIZE, DefinitionFilters, DefinitionTable, SearchFilters, Table


def definition_or_404(kind: Kind[Any], pk: int) -> Definition:
    return get_object_or_404(Definition, kind=kind.name, pk=pk)


def paged(request: HttpRequest, table: Table) -> Table:
    """Sorts and pages a table as the URL says."""
    RequestConfig(request, paginate={"per_page": PAGE_SIZE}).configure(table)
    return table


class DefinitionList(View):
    """Its template extends console/list.html."""

    kind: ClassVar[Kind[Any]]
    template_name: ClassVar[str]
    table: ClassVar[type[Table]] = DefinitionTable
    filters: ClassVar[type[SearchFilters]] = DefinitionFilters

    def rows(self) -> QuerySet[Definition]:
        return rights_of(self.request).definitions.filter(kind=self.kind.name)

    def get(self, request: HttpRequest) -> HttpResponse:
        filters = self.filters(request.GET, self.rows())
        context = {"filter_form": filters.form, "table": paged(request, self.table(filters.qs))}
        return render(request, self.template_name, context)


class DefinitionEdit(View, Generic[S]):
    """Adds a definition, or edits the one that the URL's `pk` names. With `copies`, adds one that starts as it."""

    kind: Kind[S]
    form_class: type[DefinitionForm[S]]
    template_name: str
    copies = False

    @cached_property
    def original(self) -> Definition | None:
        return definition_or_404(self.kind, self.kwargs["pk"]) if "pk" in self.kwargs else None

    @property
    def definition(self) -> Definition | None:
        return None if self.copies else self.original

    def initial(self) -> dict[str, Any]:
        return {self.kind.identity: f"{self.original.name} copy"} if self.copies and self.original else {}

    def form(self, data: Any = None) -> DefinitionForm[S]:
        stored = definitions.read(self.kind, self.original) if self.original else None
        form = self.form_class(data, stored=stored, initial=self.initial())
        if self.definition:
            watch(form, form.subject(stored))
        return form

    def show(self, form: DefinitionForm[S]) -> HttpResponse:
        return render(self.request, self.template_name, {"form": form, "definition": self.definition})

    def url_after(self, saved: Definition) -> str:
        return saved.get_absolute_url()

    def get(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        return self.show(self.form())

    def post(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        form = self.form(request.POST)
        if form.is_valid():
            try:
                saved = self._save(form)
            except RefusedError as refusal:
                form.refuse(refusal)
            else:
                messages.success(request, f"Saved the {saved}.")
                return go_to(request, self.url_after(saved))
        return self.show(form)

    def _save(self, form: DefinitionForm[S]) -> Definition:
        def edited(stored: S | None) -> S:
            if self.definition:
                refuse_if_changed(form, form.subject(stored), self.definition)
            return definitions.parse(self.kind, form.definition_data(stored))

        if self.definition:
            return definitions.change(self.kind, self.definition, edited)
        return definitions.save(self.kind, edited(form.stored))


class DefinitionDelete(View):
    """Asks in the modal, then deletes."""

    kind: ClassVar[Kind[Any]]

    def consequence(self, definition: Definition) -> str:
        """What goes with it and what stays, in a sentence or two."""
        raise NotImplementedError

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = definition_or_404(self.kind, pk)
        context = {
            "definition": definition,
            "users": definition.used_by.all(),
            "held_by": definitions.held_by(definition),
            "consequence": self.consequence(definition),
        }
        return render(request, "console/_delete.html", context)

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = definition_or_404(self.kind, pk)
        try:
            definitions.delete(definition)
        except RefusedError as refusal:
            messages.error(request, str(refusal))
            return go_to(request, definition.get_absolute_url())
        messages.success(request, f"Deleted the {definition}.")
        return go_to(request, reverse(f"{self.kind.section}:list"))

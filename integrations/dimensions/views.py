"""The list of dimensions, and the page of one with its tree."""

from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.choices import lists_choices
from console.errors import EXPLAINED
from console.models import Definition
from console.tables import DefinitionTable
from console.views import DefinitionDelete, DefinitionEdit, DefinitionList, definition_or_404
from engine.member_syntax import FUNCTIONS
from integrations.dimensions import store, tree
from integrations.dimensions.forms import NodesForm
from integrations.dimensions.spec import DIMENSION, Dimension
from integrations.entry_counts import CountColumn, count_of
from integrations.models import DimensionMember
from integrations.named_forms import NameForm

MAX_PREVIEWED = 60


class DimensionTable(DefinitionTable):
    members = CountColumn()


class DimensionList(DefinitionList):
    kind = DIMENSION
    template_name = "dimensions/list.html"
    table = DimensionTable

    def rows(self) -> QuerySet[Definition]:
        return super().rows().annotate(members=count_of(DimensionMember, "dimension"))


class DimensionEdit(DefinitionEdit[Dimension]):
    kind = DIMENSION
    form_class = NameForm
    template_name = "dimensions/_edit.html"


class DimensionDelete(DefinitionDelete):
    kind = DIMENSION

    def consequence(self, definition: Definition) -> str:
        count = DimensionMember.objects.filter(dimension=definition).count()
        return f"Its members ({count:,}) are removed with it. Rows that were loaded under them stay."


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(DIMENSION, pk)
    context = {"definition": definition, "users": definition.used_by.all(), "functions": FUNCTIONS}
    return render(request, "dimensions/detail.html", context)


def nodes(request: HttpRequest, pk: int) -> HttpResponse:
    definition_or_404(DIMENSION, pk)
    if not (form := NodesForm(request.GET)).is_valid():
        raise BadRequest
    search, parent, after = form.cleaned_data["q"], form.cleaned_data["parent"], form.cleaned_data["after"] or 0
    page = tree.found(pk, search, after) if search else tree.children(pk, parent, after)
    parents = tree.parents_among(pk, page.members)
    listed = [(each, tree.reference(each), each.name in parents and not each.shared) for each in page.members]
    context = {"nodes": listed, "more_after": page.more_after, "search": search, "is_first": not (parent or after)}
    return render(request, "dimensions/_nodes.html", context)


@lists_choices()
def names(request: HttpRequest, pk: int) -> list[str]:
    members = tree.found(pk, request.POST.get("search", "").replace("\0", "")).members
    return [each.name for each in members if not each.shared]


def preview(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(DIMENSION, pk)
    context: dict[str, object] = {}
    if expression := request.GET.get("expression", "").strip():
        try:
            hierarchy = store.hierarchy(definition.name)
            members = hierarchy.select(expression)
        except EXPLAINED as error:
            context = {"problem": str(error)}
        else:
            context = {
                "is_answered": True,
                "count": len(members),
                "parents": sum(not hierarchy.is_level0(name) for name in members),
                "shown": members[:MAX_PREVIEWED],
                "more": max(len(members) - MAX_PREVIEWED, 0),
            }
    return render(request, "dimensions/_preview.html", context)

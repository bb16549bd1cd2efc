from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from connections.addresses import SSL_MODES, parse_url, with_defaults
from connections.forms import ConnectionForm
from connections.spec import CONNECTION, Connection, database_of
from connections.tables import ConnectionTable
from console import definitions
from console.errors import EXPLAINED
from console.models import Definition
from console.requests import next_url
from console.tables import DefinitionFilters
from console.views import DefinitionDelete, DefinitionEdit, DefinitionList, definition_or_404
from engine import preview
from engine.sources import SYSTEMS


class ConnectionFilters(DefinitionFilters):
    searched = (*DefinitionFilters.searched, "body__url")


class ConnectionList(DefinitionList):
    kind = CONNECTION
    template_name = "connections/list.html"
    table = ConnectionTable
    filters = ConnectionFilters

    def rows(self) -> QuerySet[Definition]:
        return super().rows().annotate(users=Count("used_by")).order_by("name")


class ConnectionEdit(DefinitionEdit[Connection]):
    kind = CONNECTION
    form_class = ConnectionForm
    template_name = "connections/edit.html"

    def initial(self) -> dict[str, Any]:
        if not self.original and (path := self.request.GET.get("file")):
            return {"name": path.rpartition("/")[2].split(".")[0], "system": "sqlite", "file": path}
        return super().initial()

    def url_after(self, saved: Definition) -> str:
        """Back to the form that needed it."""
        return next_url(self.request) or super().url_after(saved)

    @cached_property
    def original(self) -> Definition | None:
        return _changeable(self.kwargs["pk"]) if "pk" in self.kwargs else None


class ConnectionDelete(DefinitionDelete):
    kind = CONNECTION

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        _changeable(kwargs["pk"])
        return super().dispatch(request, *args, **kwargs)

    def consequence(self, definition: Definition) -> str:
        return "Its address and stored password are removed. The database itself is not touched."


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(CONNECTION, pk)
    connection = definitions.read(CONNECTION, definition)
    address = with_defaults(parse_url(connection.url)) if connection.url else {}
    context = {
        "definition": definition,
        "connection": connection,
        "address": address,
        "ssl_mode": SSL_MODES.get(address.get("sslmode", "")),
        "system": SYSTEMS[connection.system],
        "users": definition.used_by.all(),
    }
    return render(request, "connections/detail.html", context)


@require_POST
def test_saved(request: HttpRequest, pk: int) -> HttpResponse:
    connection = definitions.read(CONNECTION, definition_or_404(CONNECTION, pk))
    return render(request, "connections/_test_modal.html", {"name": connection.name} | _tested(lambda: connection))


@require_POST
def test_entered(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    stored = definitions.read(CONNECTION, _changeable(pk)) if pk else None
    entered = request.POST.copy()
    entered["name"] = entered.get("name", "").strip() or "the new connection"
    return render(request, "connections/_test.html", _tested(ConnectionForm(entered, stored=stored).connection))


def _tested(connection: Callable[[], Connection]) -> dict[str, str]:
    try:
        return {"version": preview.server_version(database_of(connection()), settings.INBOX)}
    except EXPLAINED as error:
        return {"problem": str(error)}


def _changeable(pk: int) -> Definition:
    definition = definition_or_404(CONNECTION, pk)
    if definitions.read(CONNECTION, definition).is_built_in:
        raise PermissionDenied("The built-in warehouse cannot be edited or deleted.")
    return definition

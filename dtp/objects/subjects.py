"""What the partition dialogs work on: a saved object, or the wizard's draft of one, which lives in the session."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

import msgspec
from django.contrib import messages
from django.http import HttpRequest
from django.urls import reverse
from msgspec import Struct, structs

from connections.spec import CONNECTION, WAREHOUSE
from console import definitions
from console.models import Definition
from console.views import definition_or_404
from dtp.objects.spec import OBJECT, PartitionedObject, checked
from dtp.objects.storing import build
from integrations.source_spec import Source
from runs.models import Run

Edit = Callable[[PartitionedObject], PartitionedObject]

_DRAFTS, _MOST_DRAFTS = "object drafts", 5
_BLANK = PartitionedObject(name="", kind="datastore", connection="", table="", columns=())


@dataclass
class Saved:
    request: HttpRequest
    definition: Definition
    moving: Run | None = None  # the run that a change has started

    @property
    def token(self) -> str:
        return str(self.definition.pk)

    @property
    def url(self) -> str:
        """Where a change leads."""
        if self.moving:
            return self.moving.get_absolute_url()
        return reverse("partitioned_objects:partitions", args=[self.token])

    @property
    def spec(self) -> PartitionedObject:
        return definitions.read(OBJECT, self.definition)

    @property
    def source(self) -> Source:
        return _likeliest_source(self.spec)

    @property
    def own_rows(self) -> Source:
        return _own_rows(self.spec)

    def change(self, edit: Edit, success: str, only_removes: bool = False) -> None:
        self.moving = build(self.request, definitions.change(OBJECT, self.definition, edit), success)


class _Kept(Struct):
    spec: PartitionedObject
    source: Source | None


class Draft:
    """Its token is the id of the object that it changes, or 0, then a hyphen and a random part."""

    def __init__(self, request: HttpRequest, token: str) -> None:
        self.request, self.token = request, token
        pk = int(token.partition("-")[0])
        self.definition = definition_or_404(OBJECT, pk) if pk else None
        self.source: Source | None = None
        self.spec = _BLANK
        if text := request.session.get(_DRAFTS, {}).get(token):
            self.spec, self.source = structs.astuple(msgspec.json.decode(text, type=_Kept))
        elif self.definition:
            self.spec = definitions.read(OBJECT, self.definition)
            self.source = _likeliest_source(self.spec)
        elif WAREHOUSE in definitions.names(CONNECTION):
            self.spec = structs.replace(_BLANK, connection=WAREHOUSE)

    @staticmethod
    def new_token(pk: int) -> str:
        return f"{pk}-{secrets.token_hex(4)}"

    @property
    def id(self) -> UUID:
        """In the target database. A new object gets its own when it is saved."""
        return UUID(str(self.definition.key)) if self.definition else UUID(int=0)

    @property
    def url(self) -> str:
        return self.url_of("partitions")

    def url_of(self, step: str) -> str:
        return reverse(f"partitioned_objects:wizard_{step}", args=[self.token])

    def keep(self) -> None:
        others = [*self._others().items()][1 - _MOST_DRAFTS :]
        kept = msgspec.json.encode(_Kept(self.spec, self.source)).decode()
        self.request.session[_DRAFTS] = dict(others) | {self.token: kept}

    def forget(self) -> None:
        self.request.session[_DRAFTS] = self._others()

    def change(self, edit: Edit, success: str, only_removes: bool = False) -> None:
        """Removing is never refused: it is the way out when a changed structure has spoilt several partitions."""
        self.spec = edit(self.spec) if only_removes else checked(edit(self.spec), self.spec)
        self.keep()
        messages.success(self.request, success)

    def _others(self) -> dict[str, str]:
        return {token: text for token, text in self.request.session.get(_DRAFTS, {}).items() if token != self.token}


def subject_of(request: HttpRequest, token: str) -> Saved | Draft:
    return Draft(request, token) if "-" in token else Saved(request, definition_or_404(OBJECT, int(token)))


def _likeliest_source(spec: PartitionedObject) -> Source:
    """Of values to pick from: the first one that its DTPs read as it is, or else its own rows."""
    plain = (each.source for each in spec.dtps if (each.source.table or each.source.files) and not each.columns)
    return next(plain, _own_rows(spec))


def _own_rows(spec: PartitionedObject) -> Source:
    return Source(connection=spec.connection, table=spec.table)

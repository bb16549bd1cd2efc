"""What every change on the maintenance screen goes through."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django_htmx.http import trigger_client_event

from console import definitions
from console.history.recording import touch
from console.requests import as_id
from console.responses import dismissing
from console.views import definition_or_404
from dtp.generation.checks import check_dtps
from dtp.objects.spec import OBJECT, PartitionedObject


@dataclass(frozen=True)
class Row:
    """A line of the screen: a DTP, or a partition that has none from a source."""

    source: str
    dtp: int | None
    partition: str

    def __str__(self) -> str:
        return f"{self.source}/{self.dtp or ''}/{self.partition}"


def ticked_rows(request: HttpRequest) -> list[Row]:
    spelled = (each.split("/", 2) for each in request.POST.getlist("rows"))
    return [Row(each[0], as_id(each[1]), each[2]) for each in spelled if len(each) == 3]


@contextmanager
def editing_dtps(request: HttpRequest, pk: int) -> Iterator[PartitionedObject]:
    """What the block stores is checked with all of the object's DTPs, and is undone if that refuses."""
    with definitions.editing():
        target = definitions.read(OBJECT, definition_or_404(OBJECT, pk))
        touch(pk)
        yield target
        check_dtps(pk, target)


def changed(request: HttpRequest, message: str, level: int = messages.SUCCESS) -> HttpResponse:
    """Has the page read itself again."""
    messages.add_message(request, level, message)
    return trigger_client_event(dismissing(HttpResponse(status=204)), "dtps-changed", {"target": "body"})

"""Asks whether a source that has yet to load continues a former one, whose rows the object still holds."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from msgspec import structs

from console import definitions
from console.errors import EXPLAINED, RefusedError
from console.views import definition_or_404
from dtp.generation.feeds import Feed
from dtp.generation.listing import listed_dtps
from dtp.maintenance.editing import changed
from dtp.objects.spec import OBJECT, PartitionedObject, object_plan
from dtp.requests.stores import reading
from engine.requests.former_sources import former_sources


def succession(request: HttpRequest, pk: int) -> HttpResponse:
    if request.method == "POST":
        return _answer(request, pk)
    try:
        questions = _questions(pk)
    except EXPLAINED:  # a run would say so, and it asks too
        questions = []
    return render(request, "dtp/maintenance/_succession.html", {"questions": questions})


def _questions(pk: int) -> list[tuple[Feed, list[str]]]:
    definition = definition_or_404(OBJECT, pk)
    target = definitions.read(OBJECT, definition)
    feeds = {each.feed.entry.id: each.feed for each in listed_dtps(pk, target) if each.dtp.generated}.values()
    replacing = [feed for feed in feeds if target.kind == "cube" or feed.entry.delete_missing_rows]
    if not (unsettled := [feed for feed in replacing if not feed.entry.new_source]):
        return []
    present = [feed.identity for feed in feeds]
    with reading(object_plan(definition)) as store:
        found = [(feed, list(former_sources(store, feed.identity, present))) for feed in unsettled] if store else []
    return [(feed, names) for feed, names in found if names and feed.entry.continues not in names]


def _answer(request: HttpRequest, pk: int) -> HttpResponse:
    source_id, former = request.POST.get("source"), request.POST.get("continues") or None

    def answered(target: PartitionedObject) -> PartitionedObject:
        if not (former or "new" in request.POST) or source_id not in [each.id for each in target.dtps]:
            raise RefusedError("That source has just been changed.")
        entries = (
            structs.replace(each, continues=former, new_source=not former) if each.id == source_id else each
            for each in target.dtps
        )
        return structs.replace(target, dtps=tuple(entries))

    try:
        definitions.change(OBJECT, definition_or_404(OBJECT, pk), answered)
    except RefusedError as refusal:
        return changed(request, f"{refusal} Nothing was changed.", messages.ERROR)
    effect = f'replace the rows from "{former}"' if former else "add to the rows that are there"
    return changed(request, f"Saved. Its loads {effect}.")

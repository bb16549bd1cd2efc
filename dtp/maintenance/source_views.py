"""Adds, edits and removes an object's sources. The editor is an integration's, with the object as its target."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.kinds import Kind
from console.models import Definition
from console.overwriting import refuse_if_changed, watch
from console.requests import posted
from console.responses import go_to
from console.views import definition_or_404
from dtp.generation.checks import check_feed
from dtp.generation.entries import DtpEntry, DtpSource
from dtp.generation.entries_in_files import MAX_SOURCES, new_id
from dtp.generation.feeds import WITH_AN_OBJECT, Feed, feeds_of, label_of
from dtp.maintenance.editing import changed
from dtp.maintenance.forms import NamedSourceForm, new_source_missing_rows_field
from dtp.models import Dtp
from dtp.objects.first_dtps import missing_rows_field
from dtp.objects.spec import OBJECT, PartitionedObject
from integrations.column_spec import Column
from integrations.editor.form import IntegrationForm

_ENTRY = Kind("source", "", DtpEntry)


class SourceEditor(IntegrationForm):
    def __init__(self, data: QueryDict | None, feed: Feed | None) -> None:
        stored = feed.integration if feed else None
        if feed and stored:
            columns = [structs.replace(each, type=None) for each in stored.columns] if feed.entry.columns else []
            stored = structs.replace(stored, name=feed.entry.name or "", columns=tuple(columns))
        super().__init__(data, stored=stored)
        self.fields["name"].required = False
        self.fields["delete_missing_rows"] = (
            missing_rows_field(feed.entry.delete_missing_rows) if feed else new_source_missing_rows_field()
        )

    def entry(self, source_object: str | None) -> DtpEntry:
        data: dict[str, Any] = self.definition_data(self.stored)
        source = data["source"]
        if source_object:
            source = {key: source[key] for key in WITH_AN_OBJECT} | {"object": source_object}
        kept = {key: data.get(key) for key in ("location", "currency")}
        columns = [column | {"type": None} for column in data["columns"]]
        given = {"name": data["name"] or None, "source": source, "columns": columns}
        return definitions.parse(_ENTRY, kept | given | {"dimensions": data["target"]["dimensions"]})


def add(request: HttpRequest, pk: int) -> HttpResponse:
    """An object or an integration needs only its name."""
    definition = definition_or_404(OBJECT, pk)
    target = definitions.read(OBJECT, definition)
    form = NamedSourceForm(posted(request), definition.name)
    if form.is_valid():
        kind, _, name = form.cleaned_data["source"].partition(" ")
        try:
            entry = _as_answered(form, Feed(target, DtpEntry(source=DtpSource(**{kind: name})), ""))
            _store(definition, entry, None)
            return changed(request, _added(target, entry))
        except RefusedError as refusal:
            form.add_error("source", str(refusal))
    context = {"form": form, "definition": definition, "target": target}
    return render(request, "dtp/maintenance/_add_source.html", context)


def edit(request: HttpRequest, pk: int, source_id: str | None = None) -> HttpResponse:
    definition = definition_or_404(OBJECT, pk)
    target = definitions.read(OBJECT, definition)
    feed = _feed_or_404(target, source_id) if source_id else None
    if feed and feed.entry.source.integration:
        raise Http404
    form = SourceEditor(posted(request), feed)
    if feed:
        watch(form, feed.entry)
    if form.is_valid():
        try:
            if feed:
                refuse_if_changed(form, feed.entry, definition)
            entry = form.entry(feed.entry.source.object if feed else None)
            check_feed(edited := Feed(target, structs.replace(entry, id=source_id or ""), ""))
            entry = _as_answered(form, Feed(target, entry, ""))
            if feed and feed.identity == edited.identity:  # of another table or file, the DTPs tab asks anew
                entry = structs.replace(entry, continues=feed.entry.continues, new_source=feed.entry.new_source)
            needed = tuple(each for each in entry.columns if each != Column(name=each.name))
            _store(definition, structs.replace(entry, columns=needed), source_id)
        except RefusedError as refusal:
            _refuse(form, refusal)
        else:
            messages.success(request, "Saved the source." if feed else _added(target, entry))
            return go_to(request, reverse("dtps:screen", args=[pk]))
    context = {"form": form, "definition": definition, "target": target, "feed": feed}
    return render(request, "dtp/maintenance/source.html", context)


def remove(request: HttpRequest, pk: int, source_id: str) -> HttpResponse:
    definition = definition_or_404(OBJECT, pk)
    feed = _feed_or_404(definitions.read(OBJECT, definition), source_id)
    if request.method != "POST":
        dtps = Dtp.objects.filter(target=pk, source=source_id).count()
        return render(request, "dtp/maintenance/_remove_source.html", {"feed": feed, "dtps": dtps})

    def without(target: PartitionedObject) -> PartitionedObject:
        return structs.replace(target, dtps=tuple(each for each in target.dtps if each.id != source_id))

    try:
        definitions.change(OBJECT, definition, without)
    except RefusedError as refusal:
        return changed(request, f"{refusal} Nothing was changed.", messages.ERROR)
    return changed(request, f'Removed the source "{feed.label}".')


def _as_answered(form: forms.Form, feed: Feed) -> DtpEntry:
    answer = form.cleaned_data["delete_missing_rows"]
    deletes = feed.target.kind == "datastore" and (feed.holds_all_rows if answer is None else answer)
    return structs.replace(feed.entry, delete_missing_rows=deletes)


def _added(target: PartitionedObject, entry: DtpEntry) -> str:
    fate = f" Full loads {'delete' if entry.delete_missing_rows else 'keep'} the rows that it no longer has."
    said = f'Added the source "{entry.name or label_of(entry.source)}".' + fate * (target.kind == "datastore")
    return f"{said} Drag a template onto its partitions next."


def _store(definition: Definition, entry: DtpEntry, source_id: str | None) -> None:
    def with_entry(target: PartitionedObject) -> PartitionedObject:
        entries = {each.id: each for each in target.dtps}
        others = (each.without_dtps for id_, each in entries.items() if id_ != source_id)
        if any(structs.replace(each, delete_missing_rows=entry.delete_missing_rows) == entry for each in others):
            raise RefusedError("The object has this source already.")
        id_ = source_id or new_id(entry, list(entries))
        entries[id_] = structs.replace(entry, id=id_)
        if len(entries) > MAX_SOURCES:
            raise RefusedError(f"An object can have at most {MAX_SOURCES} sources.")
        return structs.replace(target, dtps=tuple(entries.values()))

    definitions.change(OBJECT, definition, with_entry)


def _refuse(form: SourceEditor, refusal: RefusedError) -> None:
    """The page has no target, and no source either if that is an object."""
    if refusal.field.startswith(("source.", "columns[", "currency", "target.dimensions")):
        form.refuse(refusal)
    else:
        form.add_error(None, str(refusal))


def _feed_or_404(target: PartitionedObject, source_id: str) -> Feed:
    if not (feed := feeds_of(target).get(source_id)):
        raise Http404
    return feed

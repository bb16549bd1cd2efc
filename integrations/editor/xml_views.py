"""The editor's lists and fragments for XML: the tree, the paths and the related tables."""

from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_POST

from console.choices import Labelled, lists_choices
from console.errors import EXPLAINED, RefusedError
from engine.errors import LoadError
from engine.files.outline import outline
from engine.files.xml_tree import Branch, Tree
from engine.rows.reader import quoted
from integrations.editor import related
from integrations.editor.columns import TYPES
from integrations.editor.draft import Draft


@dataclass(frozen=True)
class Choice:
    record: str
    branch: Branch | None = None  # None for a chosen element that is not just one of the sample's


def tree_context(tree: Tree | None, entered: str, is_new_file: bool) -> dict[str, object]:
    """What was entered stays chosen, in its own spelling, unless a newly chosen file lacks it."""
    try:
        meant = tree.branches(entered) if tree and entered else []
    except LoadError:
        meant = []
    chosen = tree.likeliest_record() if tree and (not entered or (is_new_file and not meant)) else entered
    choices = [Choice(chosen if meant == [branch] else name, branch) for branch, name in _records(tree).items()]
    if chosen and all(each.record != chosen for each in choices):
        choices.insert(0, Choice(chosen))
    return {"tree": tree, "records": choices, "record": chosen, "has_changed": chosen != entered}


def _records(tree: Tree | None) -> dict[Branch, str]:
    """A single value makes no table, so the tree leaves it to the list of paths."""
    names = tree.record_names() if tree else {}
    return {
        each: name
        for each, name in names.items()
        if each.children or each.repeats or len(each.attributes) > 1 or len(each.names) == 1
    }


def _tree(draft: Draft) -> Tree:
    if not (tree := outline(draft.file(), settings.INBOX).tree):
        raise RefusedError("The file is not XML.")
    return tree


@lists_choices()
def records(request: HttpRequest) -> Labelled:
    found, taken = _records(_tree(Draft.posted(request.POST))), request.POST.get("source-record")
    repeating_first = sorted(found, key=lambda branch: (found[branch] == taken, not branch.repeats))
    return Labelled({found[each]: f"{found[each]} ({each.count:,} in the sample)" for each in repeating_first})


@lists_choices()
def paths(request: HttpRequest) -> Labelled:
    draft = Draft.asked(request)
    if not (record := draft.form.source.entered("record")):
        raise RefusedError("Choose the repeating element first.")
    return Labelled({each.path: f"{each.path} · {quoted(each.example)}" for each in _tree(draft).paths(record)})


@require_POST
def path_columns(request: HttpRequest) -> HttpResponse:
    """A column for the picked path, or without one those that suit the repeating element."""
    owner = request.GET.get("related", "")
    picked = request.POST.get(f"{owner}-path", "") if "picked" in request.GET else None
    try:
        context: dict[str, object] = {"rows": Draft.asked(request).xml_columns(owner, picked)}
    except EXPLAINED as error:
        context = {"problem": str(error)}
    return render(request, "integrations/editor/_path_columns.html", context | {"types": TYPES})


def new_related(request: HttpRequest) -> HttpResponse:
    context = {"related": related.RelatedForm.new_row(related.ROWS), "types": TYPES}
    return render(request, "integrations/editor/_related_table.html", context)


urlpatterns = [
    path("editor/path-columns/", path_columns, name="path_columns"),
    path("editor/related/", new_related, name="new_related"),
    path("choices/records/", records, name="records"),
    path("choices/paths/", paths, name="paths"),
]

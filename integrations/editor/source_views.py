"""The fragments and lists of the editor's Source card."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_POST
from msgspec import structs

from console.choices import lists_choices
from console.errors import EXPLAINED
from engine.files.outline import Outline, outline
from engine.files.positions import Layout
from engine.sources import FixedField
from integrations.editor.draft import Draft
from integrations.editor.source import SourceForm
from integrations.editor.source_rows import FIELD_ROWS, SKIP_ROWS, FixedFieldForm, SkipForm
from integrations.editor.xml_views import tree_context

_SHOWN_LINES = 12


@lists_choices()
def sheets(request: HttpRequest) -> list[str]:
    return list(outline(Draft.posted(request.POST).file(), settings.INBOX).sheets)


@lists_choices()
def unshaped_columns(request: HttpRequest) -> list[str]:
    return Draft.posted(request.POST).unshaped_columns()


def new_skip_rule(request: HttpRequest) -> HttpResponse:
    return render(request, "integrations/editor/_filter.html", {"filter": SkipForm.new_row(SKIP_ROWS)})


@require_POST
def file_layout(request: HttpRequest) -> HttpResponse:
    """Shows the settings that suit the file, and for fixed widths its lines with the cuts between fields."""
    draft = Draft.posted(request.POST)
    entered = draft.form.source
    try:
        found = outline(draft.file(), settings.INBOX)
    except EXPLAINED:  # the preview says what is wrong
        found = Outline("xml" if entered.is_xml else "text")
    if found.kind == "xml":
        tree = tree_context(found.tree, entered.entered("record") or "", "file_changed" in request.POST)
        return render(request, "integrations/editor/_xml_tree.html", tree)
    # Another file gets a proposal of its own, unless there are fields that it may share.
    is_chosen = found.kind == "text" and (entered.is_fixed or "file_changed" not in request.POST)
    layout = entered.entered("layout") if is_chosen else ""
    if found.layout.lines and not layout:
        layout = "fixed" if found.layout.looks_fixed else "delimited"
    before = _fields(entered)
    fields = _edited(before, found.layout, request.POST) if layout == "fixed" else before
    source = SourceForm(None, "source", initial={"layout": layout})
    source.fixed_fields = [FixedFieldForm.new_row(FIELD_ROWS, **structs.asdict(each)) for each in fields]
    lines = found.layout.lines[:_SHOWN_LINES]
    cuts = {position for each in fields for position in (each.start, each.start + (each.width or 0))} - {1}
    context = {
        "source": source,
        "file_kind": found.kind,
        "has_changed": fields != before or (layout == "fixed") != entered.is_fixed or entered.is_xml,
        "lines": "\n".join(lines).replace("\t", " "),
        "positions": [(at, at in cuts) for at in range(1, max(map(len, lines), default=0) + 1)],
    }
    return render(request, "integrations/editor/_layout.html", context)


def _fields(source: SourceForm) -> list[FixedField]:
    return [
        FixedField(row.entered("name") or "", _number(row.entered("start")) or 1, _number(row.entered("width")))
        for row in source.fixed_fields
    ]


def _edited(fields: list[FixedField], layout: Layout, asked: QueryDict) -> list[FixedField]:
    if position := _number(asked.get("cut")):
        return layout.with_cut(fields, position)
    if removed := _number(asked.get("remove_field")):
        return fields[: removed - 1] + fields[removed:]
    if "add_field" in asked:
        return layout.with_cut(fields, max((each.start + (each.width or 1) for each in fields), default=1))
    return layout.proposed() if layout.lines and ("propose_fields" in asked or not fields) else fields


def _number(text: str | None) -> int | None:
    return int(text) or None if text and text.isdecimal() and len(text) < 8 else None


urlpatterns = [
    path("editor/file-layout/", file_layout, name="file_layout"),
    path("editor/skip-rule/", new_skip_rule, name="new_skip_rule"),
    path("choices/sheets/", sheets, name="sheets"),
    path("choices/unshaped-columns/", unshaped_columns, name="unshaped_columns"),
]

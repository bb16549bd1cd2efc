"""What the editor's pickers list. Each gets the whole form as it stands."""

from django.http import HttpRequest

from connections import inbox
from console.choices import lists_choices
from engine import preview
from integrations.editor.draft import Draft
from integrations.members import LABELS, option_of


@lists_choices()
def source_tables(request: HttpRequest) -> list[str]:
    return preview.table_names(Draft.posted(request.POST).source_database())


@lists_choices()
def files(request: HttpRequest) -> list[str]:
    return sorted((file.path for file in inbox.files()), key=str.casefold)


@lists_choices()
def source_columns(request: HttpRequest) -> list[str]:
    return list(Draft.posted(request.POST).source_columns())


@lists_choices(LABELS)
def members(request: HttpRequest) -> list[str]:
    """The URL's `column` names the field that holds the column."""
    column = request.POST.get(request.GET.get("column", ""), "")
    return [option_of(member) for member in Draft.posted(request.POST).members(column, request.POST.get("search", ""))]


@lists_choices()
def loaded_columns(request: HttpRequest) -> list[str]:
    return Draft.posted(request.POST).loaded_columns()


@lists_choices()
def target_tables(request: HttpRequest) -> list[str]:
    return preview.table_names(Draft.posted(request.POST).target_database(), writable=True)


@lists_choices()
def target_columns(request: HttpRequest) -> list[str]:
    draft = Draft.posted(request.POST)
    if shape := draft.form.reference.destination.shape:
        return list(shape.spellings)
    target = draft.form.target.entered("table") and draft.target()
    return list(target.columns) if target else []

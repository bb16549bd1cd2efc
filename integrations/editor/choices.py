"""What the editor's pickers list. Each gets the whole form as it stands."""

from django.conf import settings
from django.http import HttpRequest

from console.choices import lists_choices
from engine import preview
from integrations.editor.draft import Draft
from integrations.editor.source_rows import SKIP_ROWS
from integrations.members import LABELS, option_of


@lists_choices()
def source_tables(request: HttpRequest) -> list[str]:
    return preview.source_tables(Draft.posted(request.POST).source_database(), settings.INBOX)


@lists_choices()
def source_columns(request: HttpRequest) -> list[str]:
    return list(Draft.asked(request).source_columns())


@lists_choices(LABELS)
def members(request: HttpRequest) -> list[str]:
    """The URL's `column` names the field that holds the column."""
    field, search = request.GET.get("column", ""), request.POST.get("search", "")
    found = Draft.posted(request.POST).members(request.POST.get(field, ""), search, not field.startswith(SKIP_ROWS))
    return [option_of(member) for member in found]


@lists_choices()
def loaded_columns(request: HttpRequest) -> list[str]:
    return Draft.asked(request).loaded_columns()


@lists_choices()
def target_tables(request: HttpRequest) -> list[str]:
    return preview.table_names(Draft.posted(request.POST).target_database(), writable=True)


@lists_choices()
def target_columns(request: HttpRequest) -> list[str]:
    if fixed := request.POST.getlist("fixed_columns"):
        return fixed
    draft = Draft.asked(request)
    if shape := draft.form.reference.destination.shape:
        return list(shape.spellings)
    target = draft.form.target.entered("table") and draft.target()
    return list(target.columns) if target else []

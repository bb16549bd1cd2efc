"""The filter editor, for a partition's criteria and for a slice to archive. Its form also posts `subject`."""

import re
from collections.abc import Sequence
from typing import Any

from django import forms
from django.conf import settings
from django.http import Http404, HttpRequest

from connections.spec import database
from console import definitions
from console.choices import chosen_column, lists_choices
from console.errors import RefusedError
from console.kinds import Kind
from dtp.objects.partition_spec import PartitionSpec
from dtp.objects.subjects import Draft, Saved, subject_of
from engine import preview
from engine.errors import MissingColumnError
from integrations.editor.filters import FilterForm
from integrations.filters import PLAIN_OPERATORS, Filter
from integrations.members import LABELS, option_of
from integrations.source_spec import source_plan

SUBJECT = r"[0-9]{1,18}(?:-[0-9a-f]{8})?"
_FILTER = Kind("filter", "", Filter)


def filters_in(rows: Sequence[FilterForm]) -> tuple[Filter, ...]:
    return tuple(definitions.parse(_FILTER, row.definition_data()) for row in rows)


class CriterionForm(FilterForm):
    namespace = "partitioned_objects"
    columns_view = "criteria_columns"
    operators = {op: words for op, words in PLAIN_OPERATORS.items() if "like" not in op}


class CriteriaForm(forms.Form):
    use_required_attribute = False

    def __init__(self, data: Any, stored: Sequence[Filter] = (), **options: Any) -> None:
        super().__init__(data, **options)
        self.criteria = CriterionForm.rows(data, CriterionForm.rows_name, stored)
        if data is None and not stored:
            self.criteria = [CriterionForm.new_row(CriterionForm.rows_name)]

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(row.is_valid() for row in self.criteria)])

    def filters(self) -> tuple[Filter, ...]:
        return filters_in(self.criteria)


class NameForm(forms.Form):
    use_required_attribute = False

    name = forms.CharField(
        max_length=200,
        widget=forms.TextInput({"autofocus": True}),
        error_messages={"required": "Give the partition a name."},
    )


class PartitionForm(CriteriaForm, NameForm):
    def partition(self, id_: str = "") -> PartitionSpec:
        return PartitionSpec(name=self.cleaned_data["name"], filters=self.filters(), id=id_)


@lists_choices()
def criteria_columns(request: HttpRequest) -> list[str]:
    return _posted_subject(request).spec.structure.sliceable


@lists_choices(LABELS)
def members(request: HttpRequest) -> list[str]:
    subject = _posted_subject(request)
    column = chosen_column(request)
    source = subject.own_rows if "own_rows" in request.POST and isinstance(subject, Saved) else subject.source
    try:
        search = request.POST.get("search", "")
        found = preview.members(source_plan(source), settings.INBOX, column, search) if source else []
    except MissingColumnError:
        return []
    return [option_of(member) for member in found]


@lists_choices()
def source_tables(request: HttpRequest) -> list[str]:
    if not (connection := request.POST.get("source-connection")):
        raise RefusedError("Choose the connection first.")
    return preview.source_tables(database(connection), settings.INBOX)


def _posted_subject(request: HttpRequest) -> Saved | Draft:
    if not re.fullmatch(SUBJECT, token := request.POST.get("subject", "")):
        raise Http404
    return subject_of(request, token)

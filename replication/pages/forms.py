"""The form of a replication. It is checked against the real source before it is saved."""

import re
from contextlib import suppress
from typing import Any, cast
from uuid import UUID

from django import forms
from django.urls import reverse_lazy
from msgspec import structs

from connections.spec import CONNECTION, WAREHOUSE, database
from console import definitions
from console.errors import RefusedError
from console.forms import DefinitionForm, MultiPicker, Picker, show_refusal
from engine import preview
from engine.errors import LoadError, TransientError
from engine.postgres.catalog import split_name
from engine.postgres.session import Session, connect
from engine.replication.plan import MAX_RANGES
from engine.replication.previews import in_rising_order
from engine.replication.shape import checked_shape
from engine.sources import TableSource
from integrations import filters
from integrations.editor.filters import FilterForm
from integrations.editor.parts import Text, Texts
from integrations.members import LABELS, member_of, option_of
from replication.plans import plan_of
from replication.spec import GROUP, REPLICATION, Filter, Replication

APPLIES_TO = {"both": "Load and replication", "initial_load": "Initial load only", "replication": "Replication only"}
OTHER_ROWS = {"refuse": "Stop, and ask me", "delete": "Delete them"}
DRAFT_KEY = UUID(int=0)
_PLAIN = "name", "description", "max_parallel_jobs", "send_to"


class ReplicationFilterForm(FilterForm):
    namespace = "replications"
    operators = filters.PLAIN_OPERATORS

    applies_to = Text(label="Applies to", initial="both", widget=forms.Select(choices=APPLIES_TO.items()))

    def initial_from(self, stored: filters.Filter) -> dict[str, Any]:
        return super().initial_from(stored) | {"applies_to": cast(Filter, stored).applies_to}

    def entered_data(self) -> dict[str, Any]:
        return super().entered_data() | {"applies_to": self.entered("applies_to") or "both"}


def connection_field(label: str) -> forms.CharField:
    required = {"required": "Choose a connection."}
    return forms.CharField(label=label, widget=Picker("Choose a connection"), error_messages=required)


def offer_connections(form: forms.Form) -> None:
    names = [name for name in definitions.names(CONNECTION) if definitions.get(CONNECTION, name).system == "postgresql"]
    for field in ("source_connection", "target_connection"):
        form.fields[field].widget.choices = [(name, name) for name in names]
    others = [name for name in names if name != WAREHOUSE]
    form.lacks_source = not others  # type: ignore[attr-defined]
    if WAREHOUSE in names:
        form.fields["target_connection"].initial = WAREHOUSE
        form.fields["source_connection"].initial = others[0] if len(others) == 1 else None


def jobs_field(initial: int, hint: str) -> forms.IntegerField:
    return forms.IntegerField(
        label="Maximum parallel jobs", min_value=1, max_value=MAX_RANGES, initial=initial, help_text=hint
    )


def mail_field(label: str) -> forms.CharField:
    hint = "Addresses, with commas between them. The mail server is set up under Notifications."
    return forms.CharField(label=label, required=False, help_text=hint)


class ReplicationForm(DefinitionForm[Replication]):
    use_required_attribute = False

    name = forms.CharField(max_length=200, required=False, widget=forms.TextInput({"placeholder": "As its table"}))
    description = forms.CharField(required=False)
    group = Text(widget=Picker(), help_text="A group is started and paused together.")
    source_connection = connection_field("Connection")
    source_table = forms.CharField(
        label="Table",
        strip=False,
        widget=Picker("Choose a table", url=reverse_lazy("replications:source_tables")),
        error_messages={"required": "Choose a table."},
    )
    target_connection = connection_field("Connection")
    target_table = forms.CharField(
        label="Table",
        strip=False,
        required=False,
        widget=Picker("A new one, named as the source", new="Create", url=reverse_lazy("replications:target_tables")),
    )
    target_other_rows = forms.ChoiceField(
        label="If the table holds rows that the source lacks", choices=list(OTHER_ROWS.items()), initial="refuse"
    )
    ranges_column = Text(
        label="Column", widget=Picker(choices={"": "No ranges"}, url=reverse_lazy("replications:source_columns"))
    )
    range_count = Text(label="Ranges", initial=4, widget=forms.NumberInput({"min": 2, "max": MAX_RANGES}))
    ranges_bounds = Texts(
        MultiPicker(
            "Values",
            new="Use",
            labels=LABELS,
            searches=True,
            url=reverse_lazy("replications:members", query={"column": "ranges_column"}),
        ),
        label="Bounds",
        help_text="In any order. Each is the highest value of its range, and missing values go to the first.",
    )
    max_parallel_jobs = jobs_field(4, "How many ranges work at a time. A group has its own maximum.")
    send_to = mail_field("If it stops, send mail to")

    def __init__(
        self, data: Any = None, *, stored: Replication | None = None, initial: dict[str, Any] | None = None
    ) -> None:
        super().__init__(data, stored=stored, initial=initial)
        self.filters = ReplicationFilterForm.rows(data, FilterForm.rows_name, stored.source.filters if stored else ())
        self.fields["group"].widget.choices = [("", "None"), *((name, name) for name in definitions.names(GROUP))]
        offer_connections(self)
        self.unchecked = ""  # why the source could not be asked
        self._bounds = [member_of(option) or "" for option in self["ranges_bounds"].value() or ()]

    def initial_from(self, stored: Replication) -> dict[str, Any]:
        shown = {name: getattr(stored, name) for name in (*_PLAIN, "group")}
        for part in ("source", "target"):
            shown |= {f"{part}_{key}": value for key, value in structs.asdict(getattr(stored, part)).items()}
        if ranges := stored.ranges:
            bounds = [*map(option_of, ranges.bounds)]
            shown |= {"ranges_column": ranges.column, "ranges_bounds": bounds, "range_count": len(bounds) + 1}
        return shown

    def entered(self, name: str) -> str:
        return self[name].value() or ""

    def source(self) -> TableSource:
        if not (self.entered("source_connection") and self.entered("source_table")):
            raise RefusedError("Choose the source table first.")
        return TableSource(database(self.entered("source_connection")), self.entered("source_table"))

    def draft(self) -> Replication:
        """What can be previewed so far, under those filters that are complete."""
        source = self.source()
        data = self._rows_data() | {"name": "Draft", "target": {"connection": source.database.name, "table": "draft"}}
        draft = definitions.parse(REPLICATION, data)
        filters.predicate(draft.source.filters)
        return draft

    def sort_bounds(self) -> None:
        """Only the source knows their order. What keeps it from answering is named by `check_source`."""
        if self.entered("ranges_column") and 1 < len(self._bounds) < MAX_RANGES:
            with suppress(LoadError):
                self._bounds = in_rising_order(self.source(), self.entered("ranges_column"), self._bounds)

    def check_source(self) -> None:
        """Refuses with the part that is at fault."""
        draft = self.draft()
        if len(self._bounds) >= MAX_RANGES:
            raise RefusedError(f"Ranges take at most {MAX_RANGES - 1} bounds.", "ranges.bounds")
        with connect(self.source().database) as session:
            if not _fault(session, draft):
                return
            bare = structs.replace(draft, source=structs.replace(draft.source, filters=()), ranges=None)
            parts = {"source.table": bare}
            for place, each in enumerate(draft.source.filters):
                source = structs.replace(draft.source, filters=(each,))
                parts[f"source.filters[{place}]"] = structs.replace(bare, source=source)
            for field, part in (parts | {"ranges.bounds": draft}).items():
                if fault := _fault(session, part):
                    raise RefusedError(fault, field)

    def definition_data(self, stored: Replication | None) -> dict[str, Any]:
        data = {name: self.cleaned_data[name] for name in _PLAIN}
        target = {key: self.cleaned_data[f"target_{key}"] for key in ("connection", "table", "other_rows")}
        return data | self._rows_data() | {"group": self.cleaned_data["group"] or None, "target": target}

    def clean(self) -> None:
        if self.entered("ranges_column") and not self._bounds:
            self.add_error("ranges_bounds", "Enter at least one bound, or have even ones proposed.")
        if self.errors or not all(row.is_valid() for row in self.filters):
            return
        try:
            self._name_after_source()
            self.sort_bounds()
            self.check_source()
        except RefusedError as refusal:
            self.refuse(refusal)
        except LoadError as error:  # it cannot be reached, and starting asks it again
            self.unchecked = str(error)

    def is_valid(self) -> bool:
        return super().is_valid() and all(row.is_valid() for row in self.filters)

    def refuse(self, refusal: RefusedError) -> None:
        if row := re.match(r"source\.filters\[(\d+)\]", refusal.field):
            self.filters[int(row[1])].add_error(None, str(refusal))
        else:
            show_refusal(self, refusal)

    def _name_after_source(self) -> None:
        """A table that exists is written to only if it was chosen."""
        data, name = self.cleaned_data, split_name(self.cleaned_data["source_table"])[1]
        if not data["target_table"]:
            try:
                exists = preview.target_columns(database(data["target_connection"]), name) is not None
            except LoadError as error:
                raise RefusedError(f"Name the table. {error}", "target.table") from None
            if exists:
                raise RefusedError(f'"{name}" already exists there. Choose it, or name a new table.', "target.table")
            data["target_table"] = name
        data["name"] = data["name"] or data["target_table"]

    def _rows_data(self) -> dict[str, Any]:
        source: dict[str, Any] = {key: self.entered(f"source_{key}") for key in ("connection", "table")}
        source["filters"] = [row.definition_data() for row in self.filters if row.is_complete]
        column = self.entered("ranges_column")
        ranges = {"column": column, "bounds": self._bounds} if column and self._bounds else None
        return {"source": source, "ranges": ranges}


def _fault(session: Session, draft: Replication) -> str:
    try:
        checked_shape(session, plan_of(draft, DRAFT_KEY))
    except TransientError:
        raise
    except LoadError as error:
        return str(error)
    return ""

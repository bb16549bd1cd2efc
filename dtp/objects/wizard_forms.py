"""The wizard's first two steps."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.urls import reverse_lazy
from django.utils.text import slugify
from msgspec import structs

from connections.spec import CONNECTION, check_postgresql, database
from console import definitions
from console.errors import RefusedError
from console.forms import MultiPicker, Picker
from console.models import Definition
from dtp.objects.spec import KINDS, OBJECT, ObjectColumn, PartitionedObject, check_columns, check_roles, check_table
from engine import preview
from engine.errors import LoadError
from integrations.editor.parts import Text, Texts
from integrations.source_spec import Source, check_source

_MEANINGS = {
    "datastore": "Holds one row for each key. A later row replaces it, and a change log keeps both images.",
    "cube": "Adds up. Rows that agree in all but their amounts are one row to reports.",
}


class SourceChoice(forms.Form):
    """A table or a file to look at."""

    prefix = "source"
    use_required_attribute = False

    connection = Text(label="Source connection", widget=Picker("Choose a connection"))
    table = Text(
        label="Source table", widget=Picker("Choose a table", url=reverse_lazy("partitioned_objects:source_tables"))
    )
    file = Text(label="Or a file", widget=Picker("Choose a file", new="Use", url=reverse_lazy("inbox:choices")))

    def __init__(self, data: Any, known: Source | None) -> None:
        shown = {"connection": known.connection, "table": known.table, "file": known.files} if known else {}
        super().__init__(data, initial=shown)
        self.known = known
        self.fields["connection"].widget.choices = [(name, name) for name in definitions.names(CONNECTION)]

    @property
    def is_made(self) -> bool:
        return bool(self["table"].value() or self["file"].value())

    def chosen(self) -> Source:
        connection, table, file = (self[name].value() or None for name in self.fields)
        if not (file or (connection and table)):
            raise RefusedError("Choose a connection and a table, or a file.")
        if file and table:
            raise RefusedError("Choose either a table or a file, and clear the other.")
        source = Source(files=file) if file else Source(connection=connection, table=table)
        check_source(source)
        known = self.known
        is_known = known and (known.connection, known.table, known.files) == (source.connection, table, file)
        return known if known and is_known else source  # it may say how its file is read


class StructureForm(forms.Form):
    use_required_attribute = False

    name = forms.CharField(max_length=200, error_messages={"required": "Give the object a name."})
    description = forms.CharField(required=False)
    connection = forms.CharField(
        widget=Picker("Choose a connection"),
        help_text="The PostgreSQL database that holds its rows.",
        error_messages={"required": "Choose a connection."},
    )
    table = forms.CharField(
        required=False,
        max_length=200,
        label="Name for reports",
        widget=forms.TextInput({"placeholder": "Named after the object"}),
        help_text="The view that reports query: a new name, or schema.name.",
    )

    def __init__(self, data: Any, spec: PartitionedObject, definition: Definition | None) -> None:
        super().__init__(data, initial={name: getattr(spec, name) for name in self.base_fields})
        self.spec, self.definition = spec, definition
        self.fields["connection"].widget.choices = [(name, name) for name in definitions.names(CONNECTION)]
        self.fields["connection"].disabled = bool(definition)
        self.columns: Sequence[ObjectColumn] = spec.columns
        if data is not None:
            rows = zip(data.getlist("column_name"), data.getlist("column_type"), strict=False)
            self.columns = [ObjectColumn(name=name, type=type_.strip() or None) for name, type_ in rows if name.strip()]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name in definitions.names(OBJECT) and definitions.find(OBJECT, name) != self.definition:
            raise forms.ValidationError(f'Another object is already named "{name}".')
        return name

    def edited(self) -> PartitionedObject:
        columns = tuple(self.columns)
        check_postgresql(self.cleaned_data["connection"], "A partitioned object", "connection")
        self.cleaned_data["table"] = self._table()
        check_columns(columns)
        names = {column.name for column in columns}
        roles = {role: tuple(name for name in getattr(self.spec, role) if name in names) for role in ("key", "amounts")}
        return structs.replace(self.spec, columns=columns, **self.cleaned_data, **roles)

    def _table(self) -> str:
        """The one that was typed, or else a free one. An object is often named as the table that it is loaded from."""
        typed = self.cleaned_data["table"]
        stem = slugify(self.cleaned_data["name"]).replace("-", "_")[:50] or "object"
        check_table(typed or stem)
        if self.definition:
            return str(typed or self.spec.table)
        names: list[str] = [typed] if typed else [stem, f"{stem}_report"]
        try:
            place = database(self.cleaned_data["connection"])
            free = next((name for name in names if preview.target_columns(place, name) is None), None)
        except LoadError:  # the review says why it cannot be asked
            return names[0]
        if not free:
            raise RefusedError(f'"{names[0]}" already exists in "{place.name}". Give the view a new name.', "table")
        return free


class KindForm(forms.Form):
    use_required_attribute = False

    kind = forms.ChoiceField(choices=list(KINDS.items()), widget=forms.RadioSelect)
    key = Texts(
        MultiPicker("Choose columns"),
        help_text="What tells rows apart. A proposal of partitions adds its column.",
    )
    amounts = Texts(MultiPicker("Choose columns"), help_text="What is added up, and has control totals.")

    def __init__(self, data: Any, spec: PartitionedObject) -> None:
        super().__init__(data, initial={name: getattr(spec, name) for name in self.base_fields})
        self.spec = spec
        types = spec.structure.columns
        self.fields["key"].widget.choices = [(name, name) for name in types]
        self.fields["amounts"].widget.choices = [(name, name) for name, it in types.items() if it.is_exact_number]

    @property
    def kinds(self) -> list[tuple[Any, str]]:
        return [(choice, _MEANINGS[choice.data["value"]]) for choice in self["kind"]]

    def edited(self) -> PartitionedObject:
        kind = self.cleaned_data["kind"]
        key = tuple(self.cleaned_data["key"] or ()) if kind == "datastore" else ()
        spec = structs.replace(self.spec, kind=kind, key=key, amounts=tuple(self.cleaned_data["amounts"] or ()))
        check_roles(spec)
        return spec

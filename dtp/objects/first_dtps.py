"""The wizard's last question: how a new object is loaded from the source that its columns came from."""

from typing import Any

import msgspec
from django import forms
from msgspec import structs

from console import definitions
from console.forms import Picker
from console.models import Definition
from dtp.generation.dtp_templates import TEMPLATE, Template
from dtp.generation.entries import STANDARD, DtpEntry, DtpSource
from dtp.generation.feeds import label_of
from dtp.objects.spec import OBJECT, PartitionedObject
from integrations.source_spec import Source


def missing_rows_field(initial: bool) -> forms.Field:
    return forms.BooleanField(
        required=False,
        initial=initial,
        label="Delete rows that the source no longer has",
        help_text="For a source that always holds all of its rows, not only the new and changed ones.",
    )


class FirstDtpsForm(forms.Form):
    use_required_attribute = False

    template = forms.CharField(
        required=False, max_length=200, help_text="Each partition gets a DTP with this template's settings."
    )

    def __init__(self, data: Any, spec: PartitionedObject, source: Source) -> None:
        # Standard cannot be changed, so an object starts with a template that can.
        own = spec.name[:190] + " DTPs"
        super().__init__(data, initial={"template": own})
        self.fields["delete_missing_rows"] = missing_rows_field(bool(source.table))
        self.spec, self.source = spec, msgspec.convert(msgspec.to_builtins(source), DtpSource)
        self.source_name, self.known = label_of(self.source), [STANDARD, *definitions.names(TEMPLATE)]
        choices = {own: f"{own} (new)"} | {name: name for name in self.known} | {"": "None: assign templates later"}
        self.fields["template"].widget = Picker(new="New template", choices=choices)

    def save(self) -> Definition:
        template = self.cleaned_data["template"]
        entry = DtpEntry(
            source=self.source,
            template=template or STANDARD,
            partitions=None if template else (),
            delete_missing_rows=self.cleaned_data["delete_missing_rows"] and self.spec.kind == "datastore",
        )
        spec = definitions.parse(OBJECT, msgspec.to_builtins(structs.replace(self.spec, dtps=(entry,))))
        with definitions.editing():
            if template and template not in self.known:
                definitions.save(TEMPLATE, definitions.parse(TEMPLATE, msgspec.to_builtins(Template(name=template))))
            return definitions.save_whole(OBJECT, spec, Definition(kind=OBJECT.name))

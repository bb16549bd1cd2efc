"""A form field that holds any number of rows, each a few fields of its own."""

from collections.abc import Callable, Mapping
from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

Row = dict[str, Any]
NEW_ROW = "__new__"  # the browser puts a name of its own here
MAX_ROWS = 200


class Rows(forms.Widget):
    """Each row sends its own prefix under the field's name, so rows come and go without renumbering."""

    def __init__(self, template: str, fields: Callable[[str], dict[str, forms.Field]], adds: str) -> None:
        """`template` gets `row`, a form with the `fields` for its prefix. `adds` labels the button."""
        super().__init__()
        self.template, self.fields, self.adds = template, fields, adds

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[Row]:
        prefixes = data.getlist(name)[:MAX_ROWS] if hasattr(data, "getlist") else []
        return [{field.name: field.value() for field in self._row(prefix, data=data)} for prefix in prefixes]

    def render(self, name: str, value: Any, attrs: Mapping[str, Any] | None = None, renderer: Any = None) -> SafeString:
        rows = [self._row(f"{name}-{number}", initial=row) for number, row in enumerate(value or ())]
        context = {"name": name, "widget": self, "rows": rows, "blank": self._row(f"{name}-{NEW_ROW}")}
        return render_to_string("pipelines/editor/_rows.html", context)

    def _row(self, prefix: str, **state: Any) -> forms.Form:
        row = forms.Form(prefix=prefix, use_required_attribute=False, **state)
        row.fields = self.fields(prefix)
        return row


def rows_field(label: str, rows: Rows, help_text: str = "") -> forms.Field:
    return forms.Field(label=label, required=False, widget=rows, help_text=help_text)

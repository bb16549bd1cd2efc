"""The editor's row for one of a column's expressions."""

import re
from typing import Any, get_args

import msgspec
from django import forms
from django.urls import reverse_lazy

from console.forms import Picker
from engine.expressions import Expression
from integrations.editor.parts import Part, Text, looks_same

OPERATIONS = {
    "default": "Default",
    "trim": "Trim",
    "pad": "Pad",
    "substring": "Substring",
    "split": "Split",
    "concatenate": "Concatenate",
    "replace": "Replace",
    "scale": "Scale",
    "round": "Round half up",
    "date": "Date to",
}
_TYPES = {each.__struct_config__.tag: each for each in get_args(Expression)}


def _typed(label: str, placeholder: str = "") -> Text:
    return Text(label=label, widget=forms.TextInput({"placeholder": placeholder}))


def _chosen(label: str, **choices: str) -> Text:
    return Text(label=label, widget=forms.Select(choices=list(choices.items())))


def _settings(operation: str) -> dict[str, forms.Field]:
    """By their keys in a definitions file."""
    columns = Picker(choices={"": "No column"}, url=reverse_lazy("integrations:source_columns"))
    settings: dict[str, dict[str, forms.Field]] = {
        "default": {"value": _typed("If blank, use")},
        "trim": {
            "characters": _typed("Characters", "Spaces"),
            "side": _chosen("From", both="Both ends", left="The start", right="The end"),
        },
        "pad": {
            "length": _typed("To length"),
            "character": _typed("With", "0"),
            "side": _chosen("At", left="The start", right="The end"),
        },
        "substring": {"start": _typed("From position", "1"), "length": _typed("Length", "The rest")},
        "split": {"separator": _typed("Separator"), "part": _typed("Keep part", "1")},
        "concatenate": {
            "text": _typed("Text"),
            "column": Text(label="Source column", widget=columns),
            "side": _chosen("At", right="The end", left="The start"),
        },
        "replace": {"find": _typed("Find"), "with": _typed("With", "Nothing")},
        "scale": {"by": _typed("Multiply by")},
        "round": {"decimals": _typed("Decimals", "0")},
        "date": {"to": _chosen("Its", period="Period", year="Fiscal year", calendar_year="Calendar year")},
    }
    return settings.get(operation, {})


class ExpressionForm(Part[Any]):
    op = Text(initial="trim", widget=forms.Select(choices=list(OPERATIONS.items())))

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields |= _settings(self.entered("op"))

    @property
    def settings(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "op"]

    @property
    def is_complete(self) -> bool:
        needed = msgspec.structs.fields(_TYPES[op]) if (op := self.entered("op")) in _TYPES else ()
        is_idle = op == "concatenate" and not (self.entered("text") or self.entered("column"))
        return not is_idle and all(self.entered(field.encode_name) for field in needed if field.required)

    def initial_from(self, stored: Expression) -> dict[str, Any]:
        return {name: str(value) for name, value in msgspec.to_builtins(stored).items()}

    def entered_data(self) -> dict[str, Any]:
        shown = self.initial_from(self.stored) if self.stored else {}
        return {name: value for name in self.fields if (value := kept(self.entered(name), shown.get(name)))}


def kept(entered: str | None, stored: str | None) -> str | None:
    """A text box drops line breaks, so a stored text stays unless it was really changed."""
    return stored if stored and looks_same(entered, re.sub("[\r\n]", "", stored)) else entered

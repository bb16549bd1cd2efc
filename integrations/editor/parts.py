"""The editor is a tree of small forms, one for each part of the spec."""

import re
import secrets
from collections.abc import Sequence
from typing import Any, Generic, Self

import msgspec
from django import forms
from django.http import QueryDict

from console.forms import MultiPicker
from console.kinds import S


class Text(forms.CharField):
    """Kept as it is, since a space may belong to a column's name or to a member."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, strip=False, **options)


class Texts(forms.Field):
    def __init__(self, widget: MultiPicker, **options: Any) -> None:
        super().__init__(required=False, widget=widget, **options)


class Part(forms.Form, Generic[S]):
    use_required_attribute = False

    def __init__(
        self, data: QueryDict | None, prefix: str, stored: S | None = None, initial: dict[str, Any] | None = None
    ) -> None:
        super().__init__(data, prefix=prefix, initial=(self.initial_from(stored) if stored else {}) | (initial or {}))
        self.stored = stored

    @classmethod
    def rows(cls, data: QueryDict | None, name: str, stored: Sequence[S]) -> list[Self]:
        """Each row sends its own prefix under `name`, so the browser can add and remove rows without renumbering."""
        by_prefix = {f"{name}-{number}": each for number, each in enumerate(stored)}
        prefixes = by_prefix if data is None else data.getlist(name)
        return [cls(data, prefix, by_prefix.get(prefix)) for prefix in prefixes]

    @classmethod
    def new_row(cls, name: str, /, **initial: Any) -> Self:
        return cls(None, f"{name}-new{secrets.token_hex(4)}", initial=initial)

    def initial_from(self, stored: S) -> dict[str, Any]:
        raise NotImplementedError

    def entered_data(self) -> dict[str, Any]:
        """What a definitions file would say. It needs no valid form, so that a draft can be previewed."""
        raise NotImplementedError

    def entered(self, name: str) -> Any:
        return self[name].value()

    def is_untouched(self, stored: S) -> bool:
        shown = self.initial_from(stored)
        return all(looks_same(self.entered(name), shown[name]) for name in shown if name in self.fields)

    def definition_data(self) -> dict[str, Any]:
        """YAML has several spellings for one meaning and the form only one, so an untouched part stays as stored."""
        if self.stored and self.is_untouched(self.stored):
            return dict(msgspec.to_builtins(self.stored))
        return self.entered_data()

    def require(self, name: str, reason: str) -> None:
        if not self.entered(name):
            self.add_error(name, reason)


def looks_same(entered: object, shown: object) -> bool:
    return _as_sent(entered) == _as_sent(shown)


def _as_sent(value: object) -> list[str]:
    """A browser sends a repeated option once, and line breaks in its own way."""
    values = value if isinstance(value, list | tuple) else [value]
    return list(dict.fromkeys(re.sub(r"\r\n?", "\n", str(each)) for each in values if each))

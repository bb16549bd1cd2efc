"""Forms that edit definitions. They gather values; the checks are those of `console.definitions`."""

from collections.abc import Iterable
from typing import Any, Generic

from django import forms

from console.errors import RefusedError
from console.kinds import S


class Picker(forms.Select):
    """A list that can be searched. With `new`, the label of that choice, it also takes a value that is typed."""

    def __init__(self, placeholder: str = "", new: str = "", **attrs: str) -> None:
        super().__init__({"data-picker": "", "data-placeholder": placeholder, "data-new": new, **attrs})

    def optgroups(self, name: str, value: list[str], attrs: dict[str, Any] | None = None) -> Any:
        # A chosen value stays, in its order, even when the list lacks it: its source may be unreachable for now.
        labels = dict(self.choices)
        chosen = {each: labels.get(each, each) for each in value if each}
        shown = chosen | labels if self.allow_multiple_selected else {"": ""} | labels | chosen
        return forms.Select.optgroups(self._listing(shown.items()), name, value, attrs)

    def _listing(self, choices: Iterable[tuple[str, str]]) -> forms.Select:
        return (forms.SelectMultiple if self.allow_multiple_selected else forms.Select)(choices=list(choices))


class MultiPicker(Picker, forms.SelectMultiple):
    pass


class DefinitionForm(forms.Form, Generic[S]):
    def __init__(self, data: Any = None, *, stored: S | None = None, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=(self.initial_from(stored) if stored else {}) | (initial or {}))
        self.stored = stored

    def initial_from(self, stored: S) -> dict[str, Any]:
        raise NotImplementedError

    def definition_data(self, stored: S | None) -> dict[str, Any]:
        """What a definitions file would say. `stored` is the latest version, for keys that the form does not show."""
        raise NotImplementedError

    def refuse(self, refusal: RefusedError) -> None:
        show_refusal(self, refusal)


def show_refusal(form: forms.BaseForm, refusal: RefusedError) -> None:
    """Puts a refusal about `target.key` on the field `target_key` or `key`, or failing that on the whole form."""
    names = (refusal.field.replace(".", "_"), refusal.field.rpartition(".")[2])
    form.add_error(next((name for name in names if name in form.fields), None), str(refusal))

"""Forms that edit definitions. They gather values; the checks are those of `console.definitions`."""

from collections.abc import Mapping
from typing import Any, Generic

from django import forms
from django.forms.utils import flatatt
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from msgspec import structs

from console.errors import RefusedError
from console.kinds import S


class Picker(forms.Select):
    """A list that can be searched."""

    def __init__(
        self,
        placeholder: str = "",
        new: str = "",  # lets a value be typed, and is the word in front of it
        *,
        choices: Mapping[str, str] | None = None,  # the empty value can be chosen only if it has a label here
        labels: Mapping[str, str] | None = None,  # for values that are not among the choices
        url: object = "",  # of a `console.choices` view, asked each time that the list opens
        searches: bool = False,  # that view lists only some values, so it is asked again as one types
        **attrs: str,
    ) -> None:
        options = {"placeholder": placeholder, "new": new, "url": url, "searches": searches}
        named = {f"data-{name}": value for name, value in options.items()}
        super().__init__({"data-picker": True, **named, **attrs}, list((choices or {}).items()))
        self.labels = labels or {}

    def optgroups(self, name: str, value: list[str], attrs: dict[str, Any] | None = None) -> Any:
        # A chosen value stays, in its order, even when the list lacks it: its source may be unreachable for now.
        listed: dict[str, Any] = {str(each): label for each, label in self.choices}
        chosen = {each: listed.get(each) or self.labels.get(each, each) for each in value if each}
        shown = chosen | listed if self.allow_multiple_selected else {"": ""} | listed | chosen
        return [(each, label, each in chosen) for each, label in shown.items()]

    def render(self, name: str, value: Any, attrs: dict[str, Any] | None = None, renderer: Any = None) -> SafeString:
        """Django's own template includes two more for each option, which a thousand options make slow."""
        context = self.get_context(name, value, attrs)
        attributes = flatatt(context["widget"]["attrs"])
        return mark_safe(render_to_string("console/_picker.html", context | {"attributes": attributes}).strip())


class MultiPicker(Picker, forms.SelectMultiple):
    pass


class Day(forms.DateField):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **options)


class SecretField(forms.CharField):
    """The server never sends a secret back, so the browser keeps what was typed when the form is refused."""

    def __init__(self, label: str, strip: bool = False) -> None:
        widget = forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": True})
        super().__init__(label=label, required=False, strip=strip, widget=widget)


class DefinitionForm(forms.Form, Generic[S]):
    edited_elsewhere: tuple[str, ...] = ()  # keys that saving keeps as they are by then

    def __init__(self, data: Any = None, *, stored: S | None = None, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=(self.initial_from(stored) if stored else {}) | (initial or {}))
        self.stored = stored

    def initial_from(self, stored: S) -> dict[str, Any]:
        raise NotImplementedError

    def definition_data(self, stored: S | None) -> dict[str, Any]:
        """What a definitions file would say. `stored` is the latest version, for keys that the form does not show."""
        raise NotImplementedError

    def subject(self, stored: S | None) -> object:
        """The part of a stored definition that saving would overwrite."""
        return stored and {key: it for key, it in structs.asdict(stored).items() if key not in self.edited_elsewhere}

    def refuse(self, refusal: RefusedError) -> None:
        show_refusal(self, refusal)


def show_refusal(form: forms.BaseForm, refusal: RefusedError) -> None:
    """Puts a refusal about `target.key` on the field `target_key` or `key`, or failing that on the whole form."""
    names = (refusal.field.replace(".", "_"), refusal.field.rpartition(".")[2])
    form.add_error(next((name for name in names if name in form.fields), None), str(refusal))


def check_valid(form: forms.BaseForm) -> None:
    """For a form that is tried out, and so is not drawn again with its errors."""
    if not form.is_valid():
        raise RefusedError(" ".join(f"{field.label}: {field.errors[0]}" for field in form if field.errors))

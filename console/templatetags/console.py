"""What the components need from Python."""

import json
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import zip_longest

import yaml
from django import forms, template
from django.conf import settings
from django.http import HttpRequest
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator
from django_cotton import render_component

from console import navigation
from console.access.rights import rights_of
from console.statuses import Status
from engine.sample import Sample
from engine.standard import mode_title
from engine.types import ColumnType

register = template.Library()
register.filter(mode_title)


@register.simple_tag
def navigation_groups(request: HttpRequest) -> list[navigation.Group]:
    return navigation.groups(rights_of(request), request.path)


@register.simple_tag
@cache
def icon_shapes(name: str) -> SafeString:
    svg = (settings.ASSETS / "static" / "vendor" / "tabler-icons" / f"{name}.svg").read_text()
    return mark_safe(re.sub(r"</?svg[^>]*>|\n *", "", svg))


@register.simple_tag
def drawn_once(component: str, **attributes: object) -> SafeString:
    """For long lists: a component that depends on nothing but these plain values, and looks alike in many rows."""
    return _drawn(component, json.dumps(attributes))


@lru_cache(maxsize=1000)
def _drawn(component: str, attributes: str) -> SafeString:
    return SafeString(render_component(None, component, json.loads(attributes)).strip())


@register.filter
def as_setting(value: object) -> str:
    """As a definitions file writes it."""
    text = (
        value
        if isinstance(value, str)
        else yaml.safe_dump(value, default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)
    )
    return Truncator(text.removesuffix("\n").removesuffix("\n...")).chars(2000)


@register.filter
def breakable(name: str) -> SafeString:
    """A long name or path wraps between its words."""
    return mark_safe("<wbr>".join(map(escape, re.split(r"(?<=[a-z])(?=[A-Z])|(?<=[^.]/)", name or ""))))


@register.filter
def shortened(text: str, most: int) -> str:
    """As `truncatechars`, which is slow even for the short texts that fill most of a table's cells."""
    return text if len(text) <= most else Truncator(text).chars(most)


@register.filter
def as_status(value: str) -> Status:
    return Status(value)


@register.simple_tag
def control(field: forms.BoundField, **attributes: str) -> SafeString:
    """A field's widget in Tabler's style. Underscores in `attributes` become hyphens."""
    widget = field.field.widget
    if isinstance(widget, forms.CheckboxInput):
        style = "form-check-input"
    else:
        style = "form-select" if isinstance(widget, forms.Select) else "form-control"
    classes = (style, widget.attrs.get("class"), attributes.pop("class", ""), field.errors and "is-invalid")
    named = {name.replace("_", "-"): value for name, value in attributes.items()}
    return field.as_widget(attrs={**named, "class": " ".join(str(name) for name in classes if name)})


@register.filter
def is_number_type(name: str) -> bool:
    """For a declared type or a PostgreSQL one."""
    return name.startswith("decimal") or ColumnType.from_sql(name).kind in ("integer", "decimal", "float")


@register.filter
def headings(sample: Sample) -> list[tuple[str, str]]:
    return list(zip(sample.columns, sample.types, strict=True))


@register.filter
def cells(sample: Sample) -> list[list[tuple[str | None, bool]]]:
    """Each row as its values, and whether each is a number."""
    numbers = [is_number_type(name) for name in sample.types]
    return [list(zip(row, numbers, strict=True)) for row in sample.rows]


@register.filter
def beside(first: Iterable[object], second: Iterable[object]) -> list[tuple[object, object]]:
    return list(zip_longest(first, second))

"""The filters and the order of a page of rows, which live in its URL."""

from collections.abc import Iterable
from dataclasses import dataclass

from django import forms
from django.http import QueryDict

from console.errors import RefusedError
from console.forms import Picker
from engine.postgres.browse import Order
from engine.slices import And, Members, Slice
from integrations.members import LABELS, member_of


class NewFilterForm(forms.Form):
    column = forms.CharField(widget=Picker("Column"))
    value = forms.CharField(widget=Picker("Value", new="Use", searches=True))
    use_required_attribute = False


@dataclass(frozen=True)
class RowQuery:
    """`column` and `value` come in pairs. Values of one column are alternatives; different columns all apply."""

    pairs: list[tuple[str, str]]
    order: Order | None

    @classmethod
    def of(cls, query: QueryDict) -> "RowQuery":
        pairs = zip(query.getlist("column"), query.getlist("value"), strict=False)
        order = Order(sort, "descending" in query) if (sort := query.get("sort")) else None
        return cls(list(dict.fromkeys(pair for pair in pairs if all(pair))), order)

    @property
    def members(self) -> dict[str, list[str | None]]:
        members: dict[str, list[str | None]] = {}
        for column, option in self.pairs:
            members.setdefault(column, []).append(member_of(option))
        return members

    @property
    def filter(self) -> Slice:
        return And(tuple(Members(column, tuple(values)) for column, values in self.members.items()))

    @property
    def chips(self) -> list[dict[str, object]]:
        """Each filter, with the pairs that remain without it."""
        return [
            {
                "column": column,
                "value": value,
                "label": LABELS.get(value, value),
                "other_columns": [pair[0] for pair in self.pairs if pair != (column, value)],
                "other_values": [pair[1] for pair in self.pairs if pair != (column, value)],
            }
            for column, value in self.pairs
        ]


def refuse_nul(texts: Iterable[str]) -> None:
    if any("\0" in text for text in texts):
        raise RefusedError("A value holds a NUL character, which no row can.")

"""The workbench's filters, which live in the URL."""

from dataclasses import dataclass
from typing import NamedTuple

from django.http import QueryDict

from engine.kept.browsing import KeptSelection
from integrations.row_query import RowQuery


class RowStatus(NamedTuple):
    value: str
    colour: str
    icon: str

    @property
    def label(self) -> str:
        return self.value.title()


STATUSES = {
    status.value: status
    for status in (
        RowStatus("valid", "green", "circle-check"),
        RowStatus("invalid", "red", "circle-x"),
        RowStatus("ignored", "secondary", "ban"),
    )
}


@dataclass(frozen=True)
class Filters:
    status: str
    search: str
    values: RowQuery

    @classmethod
    def of(cls, query: QueryDict) -> "Filters":
        status = query.get("status", "")
        return cls(status if status in STATUSES else "", query.get("q", "").strip(), RowQuery.of(query))

    def __bool__(self) -> bool:
        return bool(self.status or self.search or self.values.pairs)

    def applied(self, kept: KeptSelection) -> KeptSelection:
        """All but the status, so that each status can still be counted."""
        for column, values in self.values.members.items():
            kept = kept.with_values(column, values)
        return kept.mentioning(self.search) if self.search else kept

"""Proposes partitions from a source's data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.conf import settings

from console.errors import RefusedError
from dtp.objects.partition_spec import MAX_PARTITIONS, PartitionSpec, filters_of
from dtp.objects.spec import PartitionedObject
from dtp.objects.wizard_forms import SourceChoice
from engine.partitioned import proposals
from engine.partitioned.census import census
from engine.partitioned.criteria import Criteria
from engine.partitioned.plan import REST
from integrations.source_spec import Source, source_plan

_METHODS = {"year": "One a year", "balanced": "Balanced groups", "value": "One a value"}


@dataclass(frozen=True)
class Proposed:
    partitions: list[tuple[PartitionSpec, int]]  # each with its rows in the source
    rest: int
    is_of_all_rows: bool


class ProposalForm(forms.Form):
    use_required_attribute = False

    column = forms.ChoiceField()
    method = forms.ChoiceField(choices=list(_METHODS.items()), initial="balanced")
    groups = forms.IntegerField(min_value=2, max_value=MAX_PARTITIONS, initial=4, required=False)

    def __init__(self, data: Any, spec: PartitionedObject, source: Source | None, is_new: bool) -> None:
        self.structure = structure = spec.structure
        # A new DataStore's key can still take in the column that it is cut by.
        self._others = [n for n in structure.columns if is_new and n not in (*structure.sliceable, *structure.amounts)]
        offered = [*structure.sliceable, *self._others]
        dated = [n for n in offered if structure.columns[n].kind.startswith(("date", "time")) or n.endswith("year")]
        self.starts_at_once = data is None and bool(dated and source and is_new)
        super().__init__(data, initial={"column": dated[0], "method": "year"} if dated else {})
        self.fields["column"].choices = [(name, name) for name in offered]  # type: ignore[attr-defined]
        self.source = SourceChoice(data, source)

    def key_for(self, partitions: Sequence[PartitionSpec]) -> tuple[str, ...]:
        named = {each.column for partition in partitions for each in partition.filters}
        return (*self.structure.key, *(name for name in self._others if name in named))

    def proposed(self) -> Proposed:
        column, method = self.cleaned_data["column"], self.cleaned_data["method"]
        type_ = self.structure.columns[column]
        counted = census(source_plan(self.source.chosen()), settings.INBOX, column, type_)
        if not counted.counts:
            raise RefusedError(f'The source has no value in "{column}" that can be read as {type_.nearest_declared}.')
        if method == "year":
            found = proposals.one_a_year(counted, column, type_)
        elif method == "balanced":
            found = proposals.balanced_groups(counted, column, type_, self.cleaned_data["groups"] or 4)
        elif type_.kind.startswith("timestamp"):
            raise RefusedError(f'"{column}" holds times. Propose one a year, or balanced groups.')
        else:
            found = proposals.one_a_value(counted, column)
        if len(found) > MAX_PARTITIONS:
            raise RefusedError(f"That would be over {MAX_PARTITIONS} partitions. Propose balanced groups instead.")
        taken = {REST.lower()}
        partitions = []
        for each in found:
            filters = filters_of(Criteria.of(each.slice, self.structure.columns))
            partitions.append((PartitionSpec(name=_free_name(each.name, taken), filters=filters), each.rows))
        return Proposed(partitions, counted.others, counted.is_of_all_rows)


def _free_name(wanted: str, taken: set[str]) -> str:
    """Values can be blank, unprintable, or the same but for their letter case."""
    stem = "".join(filter(str.isprintable, wanted))[:100].strip() or "Blank"
    name, number = stem, 1
    while name.lower() in taken:
        number += 1
        name = f"{stem} ({number})"
    taken.add(name.lower())
    return name

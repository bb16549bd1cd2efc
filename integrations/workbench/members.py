"""Lists the unmapped members, and those whose target is wrong, and saves rules for them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import msgspec
from django import forms
from django.core.paginator import Page, Paginator
from django.http import QueryDict
from django.urls import reverse
from django.utils.http import urlencode

from console.errors import RefusedError
from console.forms import Picker
from console.models import Definition
from console.tables import PAGE_SIZE
from engine.kept.browsing import KeptColumn, KeptSelection
from engine.kept.unmapped import Unmapped, unmapped_members
from engine.mappings import BLANK, IGNORE, PRECEDENCE, Rule
from engine.preview import SUGGESTIONS
from integrations.dimensions.store import hierarchy
from integrations.locations import store
from integrations.members import MISSING
from integrations.models import MappingRule
from integrations.row_query import refuse_nul
from integrations.target_spec import Target
from integrations.workbench.present_rules import Member, Periods, present_rules, target_faults
from integrations.workbench.scopes import Scope

LABELS = {IGNORE: "IGNORE (leave the rows out)"}


class Listed(NamedTuple):
    member: Unmapped
    fields: dict[str, forms.BoundField]
    rule: Rule | None = None  # that maps it now
    fault: str = ""  # of that rule's target
    stored: MappingRule | None = None

    @property
    def is_open(self) -> bool:
        return bool(self.fault or not self.rule)

    @property
    def identity(self) -> str:
        """In JSON, since a form would change a value's line breaks."""
        return json.dumps([*self.member[:2], self.member.periods])

    @property
    def rows_filter(self) -> str:
        column, value = KeptColumn("input", self.member.column), self.member.value or MISSING
        return urlencode({"status": "invalid", "column": str(column), "value": value})


@dataclass(frozen=True)
class Listing:
    page: "Page[int]"
    members: list[Listed]
    form: forms.Form

    @property
    def has_open(self) -> bool:
        return any(each.is_open for each in self.members)


def location_of(integration_location: str | None, scope: Scope) -> Definition | None:
    """The one whose rules the next load will use."""
    locations = Definition.objects.filter(kind="location")
    if integration_location:
        return locations.filter(name=integration_location).first()
    plan = scope.plan
    return locations.filter(key=plan.pov.location_identity).first() if plan and plan.standard and plan.pov else None


def listing(
    pk: int, kept: KeptSelection, location: Definition | None, target: Target, number: str, posted: QueryDict | None
) -> Listing:
    page = int(number) if number.isdecimal() and 0 < len(number.lstrip("0")) < 10 else 1
    members, count = unmapped_members(kept, target.dimensions, (page - 1) * PAGE_SIZE, PAGE_SIZE)
    if page > 1 and not members:
        return listing(pk, kept, location, target, "", posted)
    url = reverse("integrations:workbench_targets", args=[pk])
    form = forms.Form(posted, use_required_attribute=False)
    form.fields["target"] = _target_field(url)
    form.fields["flip"] = forms.BooleanField(required=False, label="Flip the sign")
    rules = present_rules(location, target, {member[:2]: member.periods for member in members})
    listed = []
    for at, member in enumerate(members):
        fields = {
            "target": _target_field(f"{url}?{urlencode({'column': member.column})}"),
            "flip": forms.BooleanField(required=False),
            "ticked": forms.BooleanField(required=False),
        }
        form.fields |= {f"{name}-{at}": field for name, field in fields.items()}
        listed.append(Listed(member, {name: form[f"{name}-{at}"] for name in fields}, *rules.get(member[:2], ())))
    return Listing(Paginator(range(count), PAGE_SIZE).get_page(page), listed, form)


def save_rules(location: Definition | None, target: Target, posted: QueryDict) -> int:
    """All of them, or none. A ticked member without a target of its own takes the common one."""
    targets: dict[Member, str] = {}
    periods: dict[Member, Periods] = {}
    flipped: set[Member] = set()
    for at, member, own_periods in _posted_members(posted):
        column, value = member
        chosen, flips = posted.get(f"target-{at}", "").strip(), f"flip-{at}" in posted
        if not chosen and f"ticked-{at}" in posted:
            chosen, flips = posted.get("target", "").strip(), flips or "flip" in posted
        if chosen:
            if chosen.upper() != IGNORE and (faults := target_faults(target, column, [chosen])):
                raise RefusedError(faults[chosen])
            targets[member], periods[member] = chosen, own_periods
            flipped.update([member] * flips)
        elif flips or f"ticked-{at}" in posted:
            raise RefusedError(f'Choose a target for "{value or BLANK}" in {column}.')
    if posted.get("target") and not any(key.startswith("ticked-") for key in posted):
        raise RefusedError(f'Tick the members that are to be mapped to "{posted["target"]}".')
    if not targets:
        return 0
    if not location:
        raise RefusedError("The integration no longer has a location to hold the rules. Choose one in its editor.")
    with store.editing(location.pk):
        present = present_rules(location, target, periods)
        new: dict[str, dict[str | None, str]] = {}
        for (column, value), chosen in targets.items():
            if (found := present.get((column, value))) and found.stored:
                store.correct_target(found.stored, value, chosen, (column, value) in flipped)
            else:
                new.setdefault(column, {})[value] = chosen
        for column, own in new.items():
            store.add_explicit_rules(location, column, own, {value for value in own if (column, value) in flipped})
    return len(targets)


def ticked_columns(posted: QueryDict) -> list[str]:
    return [*{column: 0 for at, (column, _), _ in _posted_members(posted) if f"ticked-{at}" in posted}]


def known_targets(location: Definition | None, target: Target, column: str, search: str) -> list[str]:
    """The members of the column's dimension that take data, or else the targets of its rules."""
    if dimension := target.dimensions.get(column):
        tree, wanted = hierarchy(dimension), search.casefold()
        found = (
            name
            for name, member in tree.originals.items()
            if not member.calculated
            and (target.allow_parents or tree.is_level0(name))
            and (wanted in name.casefold() or wanted in member.alias.casefold())
        )
        return [*islice(found, SUGGESTIONS)]
    if not location:
        return []
    rules = store.rules_of(location.pk).filter(column__iexact=column, target__icontains=search)
    rules = rules.exclude(target=IGNORE).exclude(precedence__gt=PRECEDENCE["explicit"], target__regex=r"[*?\\$]")
    return [*rules.order_by("target").values_list("target", flat=True).distinct()[:SUGGESTIONS]]


def _target_field(url: str) -> forms.Field:
    return forms.CharField(required=False, widget=Picker("Choose or type", new="Use", url=url, searches=True))


def _posted_members(posted: QueryDict) -> Iterator[tuple[int, Member, Periods]]:
    for at in range(PAGE_SIZE):
        if text := posted.get(f"member-{at}"):
            try:
                column, value, periods = msgspec.json.decode(text, type=tuple[str, str | None, list[str | None]])
            except msgspec.MsgspecError:
                raise RefusedError("The page was out of date. Choose the targets again.") from None
            refuse_nul([column, value or ""])
            yield at, (column, value), periods

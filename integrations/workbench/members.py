"""Lists the unmapped members, and adds rules for them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import NamedTuple

import msgspec
import polars as pl
from django import forms
from django.core.paginator import Page, Paginator
from django.db import transaction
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
from engine.rows.mapper import Mapper
from engine.rows.validation import member_fault
from engine.rows.values import Values
from integrations.dimensions.store import hierarchy
from integrations.locations import store
from integrations.members import MISSING
from integrations.pov.calendar import Calendar
from integrations.target_spec import Target
from integrations.workbench.scopes import Scope

LABELS = {IGNORE: "IGNORE (leave the rows out)"}


class Listed(NamedTuple):
    member: Unmapped
    rule: Rule | None  # that maps it now
    fields: dict[str, forms.BoundField]

    @property
    def identity(self) -> str:
        """In JSON, since a form would change a value's line breaks."""
        return json.dumps(self.member[:2])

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
        return any(not each.rule for each in self.members)


def location_of(integration_location: str | None, scope: Scope) -> Definition | None:
    """The one whose rules the next load will use."""
    locations = Definition.objects.filter(kind="location")
    if integration_location:
        return locations.filter(name=integration_location).first()
    plan = scope.plan
    return locations.filter(key=plan.pov.location_identity).first() if plan and plan.standard and plan.pov else None


def listing(
    pk: int, kept: KeptSelection, location: Definition | None, number: str, posted: QueryDict | None
) -> Listing:
    page = int(number) if number.isdecimal() and 0 < len(number.lstrip("0")) < 10 else 1
    members, count = unmapped_members(kept, (page - 1) * PAGE_SIZE, PAGE_SIZE)
    if page > 1 and not members:
        return listing(pk, kept, location, "", posted)
    url = reverse("integrations:workbench_targets", args=[pk])
    form = forms.Form(posted, use_required_attribute=False)
    form.fields["target"] = _target_field(url)
    form.fields["flip"] = forms.BooleanField(required=False, label="Flip the sign")
    rules = dict(_present_rules(location, members)) if location else {}
    listed = []
    for at, member in enumerate(members):
        fields = {
            "target": _target_field(f"{url}?{urlencode({'column': member.column})}"),
            "flip": forms.BooleanField(required=False),
            "ticked": forms.BooleanField(required=False),
        }
        form.fields |= {f"{name}-{at}": field for name, field in fields.items()}
        listed.append(Listed(member, rules.get(member[:2]), {name: form[f"{name}-{at}"] for name in fields}))
    return Listing(Paginator(range(count), PAGE_SIZE).get_page(page), listed, form)


def add_rules(location: Definition | None, target: Target, posted: QueryDict) -> int:
    """All of them, or none. A ticked member without a target of its own takes the common one."""
    targets: dict[str, dict[str | None, str]] = {}
    flipped: dict[str, set[str | None]] = {}
    for at, column, value in _posted_members(posted):
        chosen, flips = posted.get(f"target-{at}", "").strip(), f"flip-{at}" in posted
        if not chosen and f"ticked-{at}" in posted:
            chosen, flips = posted.get("target", "").strip(), flips or "flip" in posted
        if chosen:
            _check_target(target, column, chosen)
            targets.setdefault(column, {})[value] = chosen
            flipped.setdefault(column, set()).update([value] * flips)
        elif flips or f"ticked-{at}" in posted:
            raise RefusedError(f'Choose a target for "{value or BLANK}" in {column}.')
    if posted.get("target") and not any(key.startswith("ticked-") for key in posted):
        raise RefusedError(f'Tick the members that are to be mapped to "{posted["target"]}".')
    if targets and not location:
        raise RefusedError("The integration no longer has a location to hold the rules. Choose one in its editor.")
    with transaction.atomic():
        for column in targets:
            assert location
            store.add_explicit_rules(location, column, targets[column], flipped[column])
    return sum(map(len, targets.values()))


def ticked_columns(posted: QueryDict) -> list[str]:
    return [*{column: 0 for at, column, _ in _posted_members(posted) if f"ticked-{at}" in posted}]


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


def _posted_members(posted: QueryDict) -> Iterator[tuple[int, str, str | None]]:
    for at in range(PAGE_SIZE):
        if text := posted.get(f"member-{at}"):
            try:
                column, value = msgspec.json.decode(text, type=tuple[str, str | None])
            except msgspec.MsgspecError:
                raise RefusedError("The page was out of date. Choose the targets again.") from None
            yield at, column, value


def _check_target(target: Target, column: str, chosen: str) -> None:
    if chosen.upper() != IGNORE and (dimension := target.dimensions.get(column)):  # noqa: SIM102
        if fault := member_fault(hierarchy(dimension), chosen, target.allow_parents):
            raise RefusedError(f'"{chosen}" {fault}.')


def _present_rules(location: Definition, members: Sequence[Unmapped]) -> Iterator[tuple[tuple[str, str | None], Rule]]:
    """Multi-dimension rules are left out, since they map only some of a member's rows."""
    ends: Mapping[str | None, date | None] = {entry.name: entry.period.end for entry in Calendar.read().entries}
    for column in {member.column for member in members}:
        own = [member for member in members if member.column == column]
        stored = store.may_map(location.pk, [(it.value or "").strip() for it in own]).filter(column__iexact=column)
        if not (rules := [it.rule for it in store.entries(stored.exclude(precedence=PRECEDENCE["multi"]))]):
            continue
        cases = [(member.value, ends.get(period)) for member in own for period in member.periods]
        values, days = zip(*cases, strict=True)
        mapper = Mapper(column, rules, [column])
        ranks = mapper({column: Values(pl.Series(values, dtype=pl.String))}, pl.Series(days, dtype=pl.Date)).ranks
        missed = {value for value, rank in zip(values, ranks, strict=True) if rank is None}
        for value, rank in zip(values, ranks, strict=True):
            if value not in missed:
                yield (column, value), mapper.rules[rank]

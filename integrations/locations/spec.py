"""A location: where data comes from, and the rules that map its members."""

from datetime import date
from typing import Annotated, Any

from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.kinds import KINDS, Bulk, Kind, Name, Spec, refers_to, register
from engine import mappings
from engine.mappings import BLANK, RuleType, conditions, joined, listed, multi_source
from integrations.locations import store
from integrations.locations.checks import Entry, check_together, checked

_SEPARATORS = {"between": ">", "in": ","}


class Rule(Spec, frozen=True, kw_only=True):
    type: RuleType
    source: str | tuple[str, ...] | dict[str, str] | None
    target: str
    flip_sign: bool = False
    order: int = 0
    valid_from: date | None = None
    valid_to: date | None = None
    description: str = ""


class Location(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    template: Annotated[str, refers_to("integration")] | None = None  # what Auto Create Data Rule copies
    mappings: dict[str, tuple[Rule, ...]] = {}


def mapping_plans(location: str | None) -> dict[str, tuple[mappings.Rule, ...]]:
    return store.planned_rules(definitions.find(LOCATION, location).pk) if location else {}


def _store(location_id: int, location: Location) -> None:
    entries = []
    for column, rules in location.mappings.items():
        for number, rule in enumerate(rules):
            place = f"mappings.{column}[{number}]"
            try:
                settings = rule.flip_sign, rule.order, rule.valid_from, rule.valid_to
                planned = mappings.Rule(rule.type, _in_one_line(rule), rule.target, *settings)
                entries.append(checked(Entry(column, planned, rule.description, f"rule {number + 1} of {column}")))
            except RefusedError as refusal:
                raise RefusedError(str(refusal), place) from None
    entries = store.spelled_alike(entries)
    check_together(entries)
    if not store.holds_just(location_id, entries):
        store.replace_all(location_id, entries)


def _in_one_line(rule: Rule) -> str:
    match rule.source:
        case None | "":
            return BLANK if rule.type == "explicit" else ""
        case str():
            return rule.source
        case tuple() if rule.type in _SEPARATORS:
            return joined(rule.source, _SEPARATORS[rule.type])
        case dict() if rule.type == "multi":
            return multi_source(rule.source)
    wanted = {"between": "a list of two bounds", "in": "a list", "multi": "a condition for each column"}
    raise RefusedError(f"The source of this type of rule must be {wanted.get(rule.type, 'one value')}.")


def _read(location_id: int) -> dict[str, tuple[Rule, ...]]:
    found: dict[str, list[Rule]] = {}
    for column, rule, description, _ in store.entries(store.rules_of(location_id)):
        source: str | tuple[str, ...] | dict[str, str] = rule.source
        if rule.type in _SEPARATORS:
            source = tuple(listed(rule.source, _SEPARATORS[rule.type]))
        elif rule.type == "multi":
            source = conditions(rule.source)
        keys: dict[str, Any] = structs.asdict(rule) | {"source": source, "description": description}
        found.setdefault(column, []).append(Rule(**keys))
    return {column: tuple(rules) for column, rules in found.items()}


def _check_template(location: Location) -> None:
    if location.template and not definitions.get(KINDS["integration"], location.template).source.reads_files:
        raise RefusedError(f'A template must read a file, and "{location.template}" does not.', "template")


LOCATION = register(
    Kind(
        "location",
        "locations",
        Location,
        check=_check_template,
        bulk=Bulk("mappings", _store, _read),
        is_grantable=True,
    )
)

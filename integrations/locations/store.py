"""Reads and writes a location's rules."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db import connection, transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.expressions import RawSQL
from django.db.models.lookups import In
from msgspec import structs
from psycopg import sql

from console.errors import RefusedError
from console.history.recording import touch
from console.models import Definition
from engine.mappings import BLANK, PRECEDENCE, RULE_TYPES, Rule
from integrations.locations.checks import Entry, check_count, check_together, checked
from integrations.models import MappingRule

_TYPES = list(RULE_TYPES)
_RULE_FIELDS = ("source", "target", "flip_sign", "order", "valid_from", "valid_to")
_STORED = ("location_id", "column", "description", "precedence", *_RULE_FIELDS)
_COMPARED = 20  # characters
_PLAIN_START = r"left(split_part(split_part(split_part(source, '*', 1), '?', 1), E'\\', 1), %s)"
# Steps through the index from one column to the next. DISTINCT would read every rule.
_COLUMNS = """
    with recursive found(name) as (
        select min("column") from integrations_mappingrule where location_id = %(location)s
        union all
        select (select min("column") from integrations_mappingrule where location_id = %(location)s and "column" > name)
        from found where name is not null
    )
    select name from found where name is not null
"""


def rules_of(location_id: int) -> QuerySet[MappingRule]:
    return MappingRule.objects.filter(location=location_id)


def entries(rules: QuerySet[MappingRule]) -> list[Entry]:
    rows: Iterable[Any] = rules.values_list(*_STORED[1:])
    return [Entry(row[0], Rule(_TYPES[row[2]], *row[3:]), row[1]) for row in rows]


def planned_rules(location_id: int) -> dict[str, tuple[Rule, ...]]:
    """By column. They are read again only once the location has changed."""
    changed_at = Definition.objects.filter(pk=location_id).values_list("updated_at", flat=True).first()
    return dict(_rules_as_of(location_id, changed_at))


@lru_cache(maxsize=4)
def _rules_as_of(location_id: int, _changed_at: datetime | None) -> dict[str, tuple[Rule, ...]]:
    found: dict[str, list[Rule]] = {}
    for entry in entries(rules_of(location_id)):
        found.setdefault(entry.column, []).append(entry.rule)
    return {column: tuple(each) for column, each in found.items()}


def may_map(location_id: int, values: Collection[str]) -> QuerySet[MappingRule]:
    """Leaves out the Explicit rules of other values, and the Like rules that start otherwise. Values come trimmed."""
    starts = {value[:length] for value in values for length in range(_COMPARED + 1)}
    plain_start = RawSQL(_PLAIN_START, [_COMPARED], TextField())
    return rules_of(location_id).filter(
        Q(precedence=PRECEDENCE["explicit"], source__in=[value or BLANK for value in values])
        | Q(In(plain_start, starts), precedence=PRECEDENCE["like"])
        | ~Q(precedence__in=(PRECEDENCE["explicit"], PRECEDENCE["like"]))
    )


def columns_of(location_id: int) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(_COLUMNS, {"location": location_id})
        return [column for (column,) in cursor.fetchall()]


def holds_just(location_id: int, new: Sequence[Entry]) -> bool:
    """Whether `replace_all` would change nothing."""

    def as_tried(listed: Sequence[Entry]) -> list[tuple[object, ...]]:
        return [it[:3] for it in sorted(listed, key=lambda it: (it.column, it.rule.type, it.rule.order))]

    rules = rules_of(location_id)
    return rules.count() == len(new) and as_tried(entries(rules)) == as_tried(new)


def save_rule(location_id: int, entry: Entry, replacing: MappingRule | None = None) -> None:
    with editing(location_id):
        others = rules_of(location_id).exclude(pk=replacing.pk if replacing else 0)
        (entry,) = spelled_alike([checked(entry)], columns_of(location_id))
        rivals = others.filter(column=entry.column, precedence=PRECEDENCE[entry.rule.type])
        if entry.rule.type != "regex":
            rivals = rivals.filter(source=entry.rule.source)
        check_together([*entries(rivals), entry])
        check_count(others.count() + 1)
        fields = dict(zip(_STORED, _row(location_id, entry), strict=True))
        MappingRule(pk=replacing.pk if replacing else None, **fields).save()


def add_explicit_rules(
    location: Definition, column: str, targets: Mapping[str | None, str], flipped: Collection[str | None] = ()
) -> None:
    """Maps each value to its target: all of them, or none. None stands for a blank value."""
    new = [Rule("explicit", _as_source(value), target, value in flipped) for value, target in targets.items()]
    with editing(location.pk):
        added = spelled_alike([checked(Entry(column, rule)) for rule in new], columns_of(location.pk))
        rules = rules_of(location.pk)
        rivals = rules.filter(precedence=PRECEDENCE["explicit"], source__in=[each.rule.source for each in added])
        check_together([*entries(rivals), *added])
        check_count(rules.count() + len(added))
        insert(location.pk, added)


def correct_target(wrong: MappingRule, value: str | None, target: str, flips: bool) -> None:
    """Only for this value, so a rule that also maps others stays, and an Explicit one takes its dates and its sign."""
    rule = structs.replace(
        wrong.planned, type="explicit", source=_as_source(value), target=target, flip_sign=wrong.flip_sign or flips
    )
    is_own = wrong.type == "explicit"
    entry = Entry(wrong.column, rule, wrong.description if is_own else "")
    save_rule(wrong.location_id, entry, wrong if is_own else None)


def delete_rules(location_id: int, rules: QuerySet[MappingRule]) -> int:
    with editing(location_id):
        return rules.delete()[0]


def replace_all(location_id: int, new: Sequence[Entry]) -> None:
    """`new` has been checked."""
    with editing(location_id):
        rules_of(location_id).delete()
        insert(location_id, new)


def insert(location_id: int, new: Sequence[Entry]) -> None:
    statement = sql.SQL("copy {} ({}) from stdin").format(
        sql.Identifier(MappingRule._meta.db_table), sql.SQL(", ").join(map(sql.Identifier, _STORED))
    )
    with connection.cursor() as cursor, cursor.cursor.copy(statement) as copy:
        for entry in new:
            copy.write_row(_row(location_id, entry))


def spelled_alike(new: Iterable[Entry], columns: Iterable[str] = ()) -> list[Entry]:
    """Letter case does not tell columns apart, so each keeps its first spelling."""
    known = {column.casefold(): column for column in columns}
    return [entry._replace(column=known.setdefault(entry.column.casefold(), entry.column)) for entry in new]


@contextmanager
def editing(location_id: int) -> Iterator[None]:
    """One editor at a time, so that two cannot each add a rule for the same value."""
    with transaction.atomic():
        if not touch(location_id):
            raise RefusedError("The location has been deleted.")
        yield


def _as_source(value: str | None) -> str:
    return (value or "").strip() or BLANK


def _row(location_id: int, entry: Entry) -> tuple[object, ...]:
    rule = entry.rule
    return location_id, entry.column, entry.description, PRECEDENCE[rule.type], *structs.astuple(rule)[1:]

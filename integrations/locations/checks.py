"""What makes a rule sound, by itself and beside the others. Forms, imports and definitions files all ask here."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from msgspec import structs

from console.errors import RefusedError, refusing
from engine.layout import check_name
from engine.mappings import (
    BLANK,
    IGNORE,
    Rule,
    alternatives,
    between,
    conditions,
    joined,
    listed,
    multi_source,
    wildcards,
)

MAX_RULES = 100_000  # of a location
MAX_REGEXES = 1000  # of a column; unlike other rules, they are tried one after the other
MAX_CHARACTERS = 10_000
MAX_ORDER = 2**31 - 1


class Entry(NamedTuple):
    column: str
    rule: Rule
    description: str = ""
    place: str = ""  # where it was written, such as `line 7`; empty for a stored rule


def checked(entry: Entry) -> Entry:
    """In its stored spelling. A refusal names the key at fault."""
    column, rule = entry.column.strip(), entry.rule
    texts = {"column": column, "source": rule.source.strip(), "target": rule.target.strip()}
    for key, text in {**texts, "description": entry.description}.items():
        if len(text) > MAX_CHARACTERS or "\0" in text:
            raise RefusedError(f"The {key} can have {MAX_CHARACTERS:,} characters, and no NUL among them.", key)
        if not text and key in texts:
            advice = "" if key == "column" else f" Write {BLANK} if you mean a blank value."
            raise RefusedError(f"The {key} is empty.{advice}", key)
    source, target = (_keyword(texts["source"], BLANK), _keyword(texts["target"], BLANK, IGNORE))
    with refusing("column"):
        check_name(column, "column")
    if abs(rule.order) > MAX_ORDER:
        raise RefusedError(f"The order can be at most {MAX_ORDER:,}.", "order")
    if rule.valid_from and rule.valid_to and rule.valid_from > rule.valid_to:
        raise RefusedError("The rule would end before it starts.", "valid_to")
    try:
        rule = structs.replace(rule, source=_source(rule, source, target), target=target)
    except ValueError as error:
        raise RefusedError(str(error), "source") from None
    return Entry(column, rule, entry.description.strip(), entry.place)


def check_count(count: int) -> None:
    if count > MAX_RULES:
        raise RefusedError(f"A location can have {MAX_RULES:,} rules, and this would make {count:,}.")


def check_together(entries: Sequence[Entry]) -> None:
    """Of two that clash, the later one is blamed."""
    check_count(len(entries))
    for column, count in Counter(each.column for each in entries if each.rule.type == "regex").items():
        if count > MAX_REGEXES:
            raise RefusedError(f'A column can have {MAX_REGEXES:,} regex rules, and "{column}" would have {count:,}.')
    alike: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for position, entry in enumerate(entries):
        if entry.rule.type == "explicit":
            alike[entry.column, entry.rule.source].append(position)
    for positions in (each for each in alike.values() if len(each) > 1):
        positions.sort(key=lambda position: entries[position].rule.valid_from or date.min)
        for one, other in pairwise(positions):
            if (entries[other].rule.valid_from or date.min) <= (entries[one].rule.valid_to or date.max):
                raise _clash(entries[min(one, other)], entries[max(one, other)])


def _clash(earlier: Entry, later: Entry) -> RefusedError:
    here, there = (f"{later.place}: " if later.place else ""), (f" ({earlier.place})" if earlier.place else "")
    dates = " on some of these days" if earlier.rule.is_dated or later.rule.is_dated else ""
    return RefusedError(
        f'{here[:1].upper()}{here[1:]}"{later.rule.source}" in {later.column} already has an explicit rule{dates}, '
        f'which maps it to "{earlier.rule.target}"{there}.',
        "" if later.place else "source",
    )


def _keyword(text: str, *keywords: str) -> str:
    return text.upper() if text.upper() in keywords else text


def _source(rule: Rule, source: str, target: str) -> str:
    match rule.type:
        case "between":
            return joined(between(source).texts, ">")
        case "in":
            if not all(values := listed(source, ",")):
                raise ValueError(f"The list has an empty value. Write {BLANK} if you mean a blank one.")
            return joined((_keyword(value, BLANK) for value in values), ",")
        case "multi":
            by_column = conditions(source)
            for condition in by_column.values():
                alternatives(condition)
            return multi_source(by_column)
        case "like" | "regex" if source == BLANK:
            raise ValueError(f"Use an Explicit rule for {BLANK}.")
        case "like" if 1 < wildcards(source, "*") < wildcards(target, "*"):
            raise ValueError("The target has more stars than the source.")
        case "regex":
            from engine.rows.regexes import check_regex  # Polars is slow to import

            check_regex(source, target)
    return source

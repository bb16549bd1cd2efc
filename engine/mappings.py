"""Mapping rules, and the one-line notation of their sources that pages, files and plans share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

from engine.matching import Between, Like, pieces

RuleType = Literal["explicit", "between", "in", "multi", "like", "regex"]

RULE_TYPES: dict[RuleType, str] = {  # in order of precedence
    "explicit": "Explicit",
    "between": "Between",
    "in": "In",
    "multi": "Multi-dimension",
    "like": "Like",
    "regex": "Regex",
}
PRECEDENCE = {name: place for place, name in enumerate(RULE_TYPES)}
IGNORE = "IGNORE"
BLANK = "<BLANK>"

_CONDITION = re.compile(r"\s*([^=\s][^=]*)=\s*\[((?:\\.|[^\]\\])*)\]\s*(?:AND\s(?!\s*$)|$)", re.IGNORECASE | re.DOTALL)


class Rule(Struct, frozen=True, array_like=True):
    type: RuleType
    source: str  # `100>199`, `10,20`, `account=[4*] AND entity=[FR]`, or the value, pattern or regex itself
    target: str
    flip_sign: bool = False
    order: int = 0
    valid_from: date | None = None
    valid_to: date | None = None

    @property
    def label(self) -> str:
        return f"{RULE_TYPES[self.type]} {self.source} → {self.target}{', sign flipped' if self.flip_sign else ''}"

    @property
    def is_dated(self) -> bool:
        return bool(self.valid_from or self.valid_to)

    def has_lapsed(self, day: date | None) -> bool:
        """Whether it is known not to apply on this day."""
        return day is not None and not (self.valid_from or day) <= day <= (self.valid_to or day)


def split(source: str, separator: str) -> list[str]:
    """The trimmed parts, still with their backslashes."""
    parts = [""]
    for piece in re.findall(r"\\.|.", source, re.DOTALL):
        if piece == separator:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts]


def listed(source: str, separator: str) -> list[str]:
    """The values of an In rule, or the bounds of a Between rule."""
    if "\\" not in source:
        return [part.strip() for part in source.split(separator)]
    return [re.sub(rf"\\([\\{separator}])", r"\1", part) for part in split(source, separator)]


def joined(values: Iterable[str], separator: str) -> str:
    return separator.join(re.sub(rf"[\\{separator}]", r"\\\g<0>", value.strip()) for value in values)


def conditions(source: str) -> dict[str, str]:
    """A Multi-dimension rule's condition on each column."""
    found: dict[str, str] = {}
    position = 0
    while position < len(source) or not found:
        if not (condition := _CONDITION.match(source, position)):
            raise ValueError("Write a Multi-dimension source as account=[4*] AND entity=[FR].")
        if (column := condition[1].strip()).casefold() in map(str.casefold, found):
            raise ValueError(f'The column "{column}" has two conditions.')
        found[column], position = condition[2].strip(), condition.end()
    return found


def multi_source(by_column: Mapping[str, str]) -> str:
    def enclosed(condition: str) -> str:
        return re.sub(r"(\\.)|([\]\\])", lambda found: found[1] or f"\\{found[2]}", condition.strip(), flags=re.DOTALL)

    return " AND ".join(f"{column.strip()}=[{enclosed(condition)}]" for column, condition in by_column.items())


def alternatives(condition: str) -> list[Like | Between]:
    """A condition is a list of Like patterns and ranges, of which one must hold."""
    found: list[Like | Between] = []
    for part in split(condition, ","):
        match [""] if part == BLANK else split(part, ">"):
            case [pattern]:
                found.append(Like(pattern))
            case _:
                found.append(between(re.sub(r"\\(\\)|\\([,\]])", lambda escaped: escaped[2] or escaped[0], part)))
    return found


def between(source: str) -> Between:
    bounds = listed(source, ">")
    if len(bounds) != 2 or not all(bounds):
        raise ValueError("A range needs two bounds, such as 100>199.")
    if (found := Between(*bounds)).is_reversed:
        raise ValueError(f'The range starts at "{bounds[0]}", which comes after its end, "{bounds[1]}".')
    return found


def filled(target: str, stars: Sequence[str], marks: Sequence[str] = ()) -> str:
    """The target with the matched text in place of its wildcards. A single match serves every `*`."""
    matched = {"*": iter(stars), "?": iter(marks)}
    spare = {"*": stars[-1], "?": "?"}
    return "".join(next(matched[text], spare[text]) if is_wild else text for text, is_wild in pieces(target))


def wildcards(pattern: str, which: str) -> int:
    return pieces(pattern).count((which, True))


def column_named(name: str, columns: Iterable[str]) -> str | None:
    """Rules name columns without regard to letter case, as Oracle's files do."""
    alike = [column for column in columns if column.casefold() == name.casefold()]
    return name if name in alike else next(iter(alike), None)

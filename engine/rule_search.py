"""Finds the rule that wins for one value, among tens of thousands."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from engine.mappings import (
    BLANK,
    IGNORE,
    PRECEDENCE,
    Rule,
    alternatives,
    between,
    column_named,
    conditions,
    filled,
    listed,
    wildcards,
)
from engine.matching import Between, Finder, Like


class RuleSearch:
    """A rule is known by its rank, its place in `rules`. Values come trimmed, and a blank one is empty."""

    def __init__(self, column: str, rules: Iterable[Rule]) -> None:
        self.rules = sorted(rules, key=lambda rule: (PRECEDENCE[rule.type], rule.order))
        self.regexes: list[int] = []
        self._named: defaultdict[str, list[int]] = defaultdict(list)
        self._likes: dict[int, Like] = {}
        multis: dict[int, dict[str, str]] = {}
        tests: list[tuple[int, Like | Between]] = []
        for rank, rule in enumerate(self.rules):
            match rule.type:
                case "explicit" | "in":
                    for value in listed(rule.source, ",") if rule.type == "in" else [rule.source]:
                        self._named["" if value == BLANK else value].append(rank)
                case "between":
                    tests.append((rank, between(rule.source)))
                case "like":
                    self._likes[rank] = Like(rule.source)
                    tests.append((rank, self._likes[rank]))
                case "multi":
                    multis[rank] = conditions(rule.source)
                    own = alternatives(multis[rank].get(column_named(column, multis[rank]) or "", "*"))
                    if len(own) == 1 and isinstance(own[0], Like):
                        self._likes[rank] = own[0]
                case "regex":
                    self.regexes.append(rank)
        self._finder = Finder(tests) if tests else None
        self.multis = MultiSearch(multis)

    def winner(self, value: str, multi: int | None, day: date | None) -> int | None:
        """Of all but the regex rules. `multi` is the first Multi-dimension rule that the row meets."""
        best = self.first_valid(self._named.get(value, ()), day)
        if best is not None and self.rules[best].type == "explicit":
            return best
        found = self.first_valid(self._finder.ranks(value), day) if self._finder else None
        return min((rank for rank in (best, multi, found) if rank is not None), default=None)

    def first_valid(self, ranks: Iterable[int], day: date | None) -> int | None:
        for rank in ranks:
            if not self.rules[rank].has_lapsed(day):
                return rank
        return None

    def target(self, rank: int, value: str) -> str | None:
        rule = self.rules[rank]
        if rule.target in (BLANK, IGNORE):
            return None
        if rule.type == "explicit" or not any(special in rule.target for special in "*?\\"):
            return rule.target
        stars, marks = (rank in self._likes and self._likes[rank].matched(value)) or ([], [])
        if not value and wildcards(rule.target, "*"):
            return None  # a prefix alone would make a member out of nothing
        return filled(rule.target, stars or [value], marks) or None


class MultiSearch:
    """Numbers the distinct conditions, so that rows which meet the same ones need one search between them."""

    def __init__(self, multis: dict[int, dict[str, str]]) -> None:
        numbers: dict[tuple[str, str], int] = {}
        self._needs = {
            rank: frozenset(numbers.setdefault(each, len(numbers)) for each in by_column.items())
            for rank, by_column in multis.items()
        }
        tests: defaultdict[str, list[tuple[int, Like | Between]]] = defaultdict(list)
        for (column, condition), number in numbers.items():
            tests[column] += [(number, test) for test in alternatives(condition)]
        self.finders = {column: Finder(each) for column, each in tests.items()}
        uses = Counter(number for needs in self._needs.values() for number in needs)
        self._by_rarest: dict[int, list[int]] = {}
        for rank, needs in self._needs.items():
            self._by_rarest.setdefault(min(needs, key=uses.__getitem__), []).append(rank)

    def ranks(self, met: Sequence[int]) -> Iterator[int]:
        """The rules whose conditions are all among these, lowest first."""
        all_met = frozenset(met)
        candidates = heapq.merge(*(self._by_rarest[number] for number in all_met if number in self._by_rarest))
        return (rank for rank in candidates if self._needs[rank] <= all_met)

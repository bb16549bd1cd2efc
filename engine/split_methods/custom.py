"""Custom (Pattern) and Custom-Functions: labelled values, of which the earlier label wins."""

import csv
import re
from collections.abc import Callable

from engine.matching import NUMBER, Between, Finder, Like, number
from engine.plan import Split
from engine.split_methods.method import Labelled, Member, Method, natural_order

REST = "Rest"


def in_label_order(values: dict[str, str]) -> list[str]:
    return sorted(values, key=natural_order)


def parse_pattern(text: str) -> Like | Between | list[str]:
    found = re.fullmatch(r"\s*(like|between|list)(?:\s++-)?\s++(.*)", text, re.IGNORECASE | re.DOTALL)
    if not (found and found[2]):
        raise ValueError('must be like "Like US*", "Between 100-199" or "List 100,200,300"')
    word, rest = found[1].lower(), found[2].rstrip()
    if word == "like":
        return Like(rest)
    if word == "list":
        try:
            return [member.strip() for member in next(csv.reader([" ".join(rest.splitlines())], skipinitialspace=True))]
        except csv.Error:
            raise ValueError("has a member that is too long") from None
    between = Between(*_bounds(rest))
    if between.is_reversed:
        raise ValueError("has its higher bound first")
    return between


def _bounds(text: str) -> tuple[str, str]:
    if numbers := re.fullmatch(rf"({NUMBER.pattern})\s*-\s*({NUMBER.pattern})", text):
        return numbers[1], numbers[2]
    for separator in (r"(?<!\s)\s++(?:to|and|-)\s+", r"(?:(?<!\s)\s++)?[>,]\s*", "-"):
        bounds = re.split(separator, text, flags=re.IGNORECASE)
        if len(bounds) == 2 and all(bounds):
            return bounds[0], bounds[1]
    raise ValueError('needs two bounds, as in "Between 100-199", or "Between A-1 to A-9" where they hold hyphens')


def _label_finder(split: Split) -> Callable[[Member], str | None]:
    labels = in_label_order(split.values)
    if split.method == "function":
        listed = [split.taken[label] for label in labels]
        tests = []
    else:
        parsed = [parse_pattern(split.values[label]) for label in labels]
        listed = [tuple(each) if isinstance(each, list) else () for each in parsed]
        tests = [(rank, each) for rank, each in enumerate(parsed) if not isinstance(each, list)]

    def same(member: str) -> object:
        value = number(member) if split.holds_numbers and split.method == "pattern" else None
        return member if value is None else value

    ranks = {same(member): rank for rank, members in reversed(list(enumerate(listed))) for member in members}
    finder, none = Finder(tests), len(labels)

    def label_of(member: Member) -> str | None:
        rank = none if member is None else min(ranks.get(same(member), none), next(finder.ranks(member), none))
        return None if rank == none else labels[rank]

    return label_of


def _deal(split: Split, rows: dict[Member, int]) -> Labelled:
    """A label that takes nothing still has its child, since no rows is how a mistyped pattern shows."""
    label_of = _label_finder(split)
    dealt: dict[str, list[Member]] = {label: [] for label in in_label_order(split.values)}
    for member in rows:
        dealt.setdefault(label_of(member) or REST, []).append(member)
    return list(dealt.items())


def _leaves_out(split: Split) -> Callable[[Member], bool] | None:
    if split.method != "function" and not split.leave_out_rest:
        return None
    label_of = _label_finder(split)
    return lambda member: label_of(member) is None


PATTERN = Method("Custom (Pattern)", _deal, ("values", "leave_out_rest"), leaves_out=_leaves_out)
FUNCTION = Method("Custom-Functions", _deal, ("values",), leaves_out=_leaves_out)

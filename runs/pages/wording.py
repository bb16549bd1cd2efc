"""Numbers, durations and slices, as the pages of runs spell them."""

import re
from decimal import Decimal

from engine.regions import Region
from engine.slices import And, Codes, Days, Members, Not, Or, Pattern, Range, Slice
from engine.split_methods.method import member_label
from engine.tally import abridged
from runs.models import Task

MAX_LISTED = 20


def number(value: int | str | Decimal) -> str:
    """With every digit that it has. Amounts are stored as text."""
    return f"{Decimal(value):,f}"


def amount(value: int | str | Decimal) -> str:
    """A spreadsheet drops the last zero of 12.50, which a column of money needs."""
    return re.sub(r"\.[0-9]$", r"\g<0>0", number(value))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "\N{EN DASH}"
    if seconds < 9.95:
        return f"{max(seconds, 0):.{2 if seconds < 0.995 else 1}f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def in_words(predicate: Slice) -> str:
    match predicate:
        case Members(column, values) | Codes(column, values):
            listed = abridged([*map(member_label, values)], MAX_LISTED)
            return f"{column} is {'one of ' if len(values) > 1 else ''}{listed}"
        case Range(column, low, high, includes_low, includes_high):
            bounds = (("at least" if includes_low else "above", low), ("at most" if includes_high else "below", high))
            limits = " and ".join(f"{words} {bound}" for words, bound in bounds if bound is not None)
            return f"{column} is {limits or 'not null'}"
        case Days(column, first, last):
            return f"{column} is from {first} to {last}"
        case Pattern(column, pattern):
            return f"{column} is like {pattern}"
        case Not(part):
            return f"not ({in_words(part)})"
        case And(parts) | Or(parts):
            if len(parts) == 1:
                return in_words(parts[0])
            return (" and " if isinstance(predicate, And) else " or ").join(f"({in_words(part)})" for part in parts)


def fixed_in_words(region: Region) -> str:
    """The part of a clear region that does not depend on the load's rows."""
    fixed = [] if region == "all" else [column for column in region if not column.is_derived]
    return " and ".join(
        f"{column.name} is in {column.function}"
        if column.function
        else in_words(Members(column.name, column.members or ()))
        for column in fixed
    )


def work_of(kind: str, child_count: int) -> str:
    """What a task does. The first one goes on to load the children itself where one job is enough."""
    children = f"{child_count:,} {'child' if child_count == 1 else 'children'}"
    if not kind:  # the job is not a load
        return "Perform"
    if kind == Task.Kind.PUBLISH:
        return "Publish"
    if kind == Task.Kind.BUNDLE:
        return f"Stage {children}"
    return f"Count and load {children}" if child_count else "Count"


def rejections_apart(message: str) -> str:
    """Each rejected file on a line of its own."""
    return message.replace(" Rejected: ", "\nRejected: ")

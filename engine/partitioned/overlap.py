"""Whether any row could lie in two slices, however they are nested."""

from collections.abc import Iterator

from engine.errors import LoadError
from engine.partitioned.criteria import Types
from engine.partitioned.value_sets import ValueSet
from engine.slices import And, Not, Or, Slice, columns_of

_MOST_STEPS = 50_000

Choices = list[tuple[Slice, bool]]  # each with whether it must hold or must fail


def can_overlap(one: Slice, other: Slice, types: Types) -> bool:
    """True also where that cannot be ruled out: under a pattern, on an unknown column, or past a limit of work."""
    open_cases: list[tuple[dict[str, ValueSet], Choices]] = [({}, [(one, True), (other, True)])]
    read: dict[tuple[int, bool], tuple[str, ValueSet] | None] = {}
    for _ in range(_MOST_STEPS):
        if not open_cases:
            return False
        possible, wanted = open_cases.pop()
        if not wanted:
            return True
        (predicate, holds), *others = wanted
        if (id(predicate), holds) not in read:
            read[id(predicate), holds] = _values(predicate, holds, types)
        if found := read[id(predicate), holds]:
            column, values = found
            if values := values & possible[column] if column in possible else values:
                open_cases.append((possible | {column: values}, others))
        else:
            open_cases += [(possible, choices) for choices in _cases(predicate, holds, others)]
    return True


def _values(predicate: Slice, holds: bool, types: Types) -> tuple[str, ValueSet] | None:
    columns = columns_of(predicate)
    if len(columns) != 1 or columns[0] not in types or types[columns[0]].kind in ("float", "other"):
        return None
    try:
        return columns[0], ValueSet.of(predicate if holds else Not(predicate), types[columns[0]])
    except LoadError:
        return None


def _cases(predicate: Slice, holds: bool, others: Choices) -> Iterator[Choices]:
    match predicate:
        case Not(part):
            yield [(part, not holds), *others]
        case And(parts) | Or(parts) if isinstance(predicate, And) == holds:
            # What leaves no choice goes first, so that wrong turns end early.
            yield sorted([*((part, holds) for part in parts), *others], key=lambda wanted: not wanted[1])
        case And(parts) | Or(parts):
            yield from ([(part, holds), *others] for part in parts)
        case _:
            yield others

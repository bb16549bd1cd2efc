"""Filters on a source's columns. As in SQL, only `is null` admits a row whose value is missing."""

from collections.abc import Mapping, Sequence

from console.errors import RefusedError
from console.kinds import Name, Spec
from engine.errors import LoadError
from engine.member_syntax import check_syntax
from engine.slices import And, Members, Not, Or, Pattern, Range, Slice

OPERATORS = {
    "=": "is",
    "<>": "is not",
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
    "between": "is between",
    "in": "is one of",
    "not in": "is none of",
    "like": "matches",
    "not like": "does not match",
    "is null": "is missing",
    "is not null": "is not missing",
    "members": "has members",
}
PLAIN_OPERATORS = {op: words for op, words in OPERATORS.items() if op != "members"}  # they need no dimension
_OPPOSITES = {"<>": "=", "not in": "in", "not like": "like"}


class Condition(Spec, frozen=True, kw_only=True):
    op: str
    value: str | tuple[str, ...] | None = None

    @property
    def values(self) -> tuple[str, ...]:
        return () if self.value is None else (self.value,) if isinstance(self.value, str) else self.value

    @property
    def words(self) -> str:
        return OPERATORS[self.op.lower()]


class Filter(Spec, frozen=True, kw_only=True):
    """One condition on a column, or `any` or `all` of several. Filters join by AND."""

    column: Name
    op: str | None = None
    value: str | tuple[str, ...] | None = None
    any: tuple[Condition, ...] = ()
    all: tuple[Condition, ...] = ()

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.any or self.all or (Condition(op=self.op or "=", value=self.value),)

    @property
    def member_expressions(self) -> tuple[str, ...]:
        return tuple(value for each in self.conditions if each.op.lower() == "members" for value in each.values)


def predicate(filters: Sequence[Filter]) -> Slice:
    """Of all but the member filters, which wait for the hierarchy as it is at the load's turn."""
    parts = []
    for number, each in enumerate(filters):
        try:
            if sum(map(bool, (each.op or each.value is not None, each.any, each.all))) > 1:
                raise ValueError('takes either "op" and "value", or "any", or "all"')
            if each.member_expressions:
                _check_members(each)
            else:
                conditions = tuple(_condition(each.column, one.op.lower(), one.values) for one in each.conditions)
                parts.append(And(conditions) if each.all else Or(conditions))
        except ValueError as error:
            raise RefusedError(f'The filter on "{each.column}" {error}.', f"source.filters[{number}]") from None
    return And(tuple(parts))


def check_bound(filters: Sequence[Filter], dimensions: Mapping[str, str]) -> None:
    for number, each in enumerate(filters):
        if each.member_expressions and each.column not in dimensions:
            reason = f'The filter on "{each.column}" picks members, so the column needs a dimension bound to it.'
            raise RefusedError(reason, f"source.filters[{number}]")


def _check_members(filter: Filter) -> None:
    """Only how they are written, since the members themselves may be loaded later."""
    if any(each.op.lower() != "members" or not each.values for each in filter.conditions):
        raise ValueError("picks members, so each of its conditions must name members")
    if filter.all:
        raise ValueError("picks members, so its conditions join by OR. For AND, add another filter on the column")
    try:
        for expression in filter.member_expressions:
            check_syntax(expression)
    except LoadError as error:
        raise ValueError(f"cannot be read. {str(error).removesuffix('.')}") from None


def _condition(column: str, op: str, values: tuple[str, ...]) -> Slice:
    missing = Members(column, (None,))
    if op in _OPPOSITES:
        return Not(Or((missing, _condition(column, _OPPOSITES[op], values))))
    match op, values:
        case "is null", ():
            return missing
        case "is not null", ():
            return Not(missing)
        case ("=", (_,)) | ("in", (_, *_)):
            return Members(column, values)
        case "<" | "<=", (high,):
            return Range(column, high=high, includes_high=op == "<=")
        case ">" | ">=", (low,):
            return Range(column, low=low, includes_low=op == ">=")
        case "between", (low, high):
            return Range(column, low, high)
        case "like", (pattern,):
            return Pattern(column, pattern)
    if op not in OPERATORS:
        raise ValueError(f'has the unknown operator "{op}". Use one of: {", ".join(OPERATORS)}')
    needed = {"between": "two values", "in": "at least one value", "members": "at least one member"}
    needed |= dict.fromkeys(("is null", "is not null"), "no value")
    raise ValueError(f"needs {needed.get(op, 'one value')}")

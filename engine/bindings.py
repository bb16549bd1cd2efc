"""Dimensions that are bound to a load's source columns, and the members of each that it loads."""

import json
from collections.abc import Iterable, Mapping
from functools import cached_property

from msgspec import Struct, structs

from engine.errors import LoadError
from engine.hierarchy import Extract, Hierarchy
from engine.slices import And, Members, Not, Slice

MAX_EXAMPLES = 5


class Unknown(Struct, frozen=True):
    """The rows whose value a dimension lacks."""

    rows: int = 0
    values: tuple[str | None, ...] = ()  # one more than are shown, to tell whether there are more

    def __add__(self, other: "Unknown") -> "Unknown":
        return Unknown(self.rows + other.rows, tuple(dict.fromkeys(self.values + other.values))[: MAX_EXAMPLES + 1])


class Binding(Struct, frozen=True, dict=True):
    column: str
    dimension: str
    extract: Extract = "level0"
    # The column's member filters. A member must be named by some expression of each.
    filters: tuple[tuple[str, ...], ...] = ()
    named: tuple[str, ...] = ()  # by a plain `=` or `in` filter, which asks for them whatever their level
    selected: tuple[str, ...] | None = None  # settled at the load's turn

    @cached_property
    def selected_set(self) -> frozenset[str]:
        return frozenset(self.selected or ())

    def settled(self, hierarchy: Hierarchy) -> "Binding":
        selected = [name for name in self.named if name in hierarchy.originals] + hierarchy.extracted(self.extract)
        for number, expressions in enumerate(self.filters):
            try:
                chosen = [name for each in expressions for name in hierarchy.select(each, self.extract)]
            except LoadError as error:
                raise LoadError(f'The filter on "{self.column}": {error}') from None
            selected = [*filter(set(chosen).__contains__, selected)] if number else chosen
        return structs.replace(self, selected=tuple(dict.fromkeys(selected)))

    def rows(self, hierarchy: Hierarchy) -> Slice:
        """Without a member filter, a value that the hierarchy lacks passes, to be refused by name."""
        assert self.selected is not None
        if self.filters:
            return Members(self.column, self.selected, as_text=True)
        left_out = tuple(name for name in hierarchy.originals if name not in self.selected_set)
        return Not(Members(self.column, left_out, as_text=True))

    def left_out(self, unknown: Unknown) -> str:
        return f"{self._lacking(unknown)} The member filter leaves {'it' if unknown.rows == 1 else 'them'} out."

    def refusal(self, unknown: Unknown) -> str:
        return f"{self._lacking(unknown)} Add the members, or filter the column by members."

    def _lacking(self, unknown: Unknown) -> str:
        values = ", ".join(json.dumps(each and each[:60], ensure_ascii=False) for each in unknown.values[:MAX_EXAMPLES])
        rows = "1 row holds a value" if unknown.rows == 1 else f"{unknown.rows:,} rows hold values"
        more = " and more" if len(unknown.values) > MAX_EXAMPLES else ""
        return f'{rows} in "{self.column}" that the dimension "{self.dimension}" lacks: {values}{more}.'


def beside_members(predicate: Slice, bindings: Iterable[Binding], hierarchies: Mapping[str, Hierarchy]) -> Slice:
    """A load's filter without its member filters."""
    return _without(predicate, [each.rows(hierarchies[each.dimension]) for each in bindings if each.filters])


def _without(predicate: Slice, parts: list[Slice]) -> Slice:
    if not isinstance(predicate, And):
        return predicate
    return And(tuple(_without(part, parts) for part in predicate.parts if part not in parts))

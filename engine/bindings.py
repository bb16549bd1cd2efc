"""Dimensions that are bound to a load's source columns, and the members of each that it loads."""

from collections.abc import Iterable

from msgspec import Struct, structs

from engine.errors import LoadError
from engine.hierarchy import Extract, Hierarchy
from engine.slices import And, Members, Not, Slice


class Binding(Struct, frozen=True):
    column: str
    dimension: str
    extract: Extract = "level0"
    # The column's member filters. A member must be named by some expression of each.
    filters: tuple[tuple[str, ...], ...] = ()
    named: tuple[str, ...] = ()  # by a plain `=` or `in` filter, which asks for them whatever their level
    selected: tuple[str, ...] | None = None  # settled at the load's turn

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
        selected = set(self.selected)
        left_out = tuple(name for name in hierarchy.originals if name not in selected)
        return Not(Members(self.column, left_out, as_text=True))


def without(predicate: Slice, parts: Iterable[Slice]) -> Slice:
    """The predicate as it was before these parts were joined to it."""
    joined = list(parts)
    if not isinstance(predicate, And):
        return predicate
    return And(tuple(without(part, joined) for part in predicate.parts if part not in joined))

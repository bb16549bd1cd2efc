"""A partition's criteria: a set of values for each of some columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from engine.errors import LoadError
from engine.partitioned.plan import REST, Partition
from engine.partitioned.value_sets import ValueSet
from engine.slices import And, Members, Not, Or, Range, Slice, columns_of, conditions
from engine.types import ColumnType

Types = Mapping[str, ColumnType]


@dataclass(frozen=True)
class Criteria:
    sets: dict[str, ValueSet]

    @classmethod
    def of(cls, predicate: Slice, types: Types) -> Self:
        """From conditions that are joined by AND, each on one column."""
        by_column: dict[str, list[Slice]] = {}
        for condition in conditions(predicate):
            columns = columns_of(condition)
            if len(columns) != 1 or columns[0] not in types:
                raise LoadError(f"Each condition must be on one of the columns {', '.join(types)}.")
            by_column.setdefault(columns[0], []).append(condition)
        return cls({column: ValueSet.of(And(tuple(parts)), types[column]) for column, parts in by_column.items()})

    @property
    def is_empty(self) -> bool:
        return not all(self.sets.values())

    @property
    def slice(self) -> Slice:
        return And(tuple(values.slice(column) for column, values in self.sets.items()))

    @property
    def check(self) -> Slice:
        return And(tuple(values.check(column) for column, values in self.sets.items()))

    @property
    def words(self) -> str:
        return ", and ".join(
            f"{column} is {' or '.join(map(_in_words, values.pieces(column)))}" for column, values in self.sets.items()
        )

    def meets(self, other: Self) -> bool:
        return all(values.meets(other.sets[column]) for column, values in self.sets.items() if column in other.sets)

    def __and__(self, other: Self) -> Self:
        shared = {column: values & other.sets[column] for column, values in self.sets.items() if column in other.sets}
        return type(self)(self.sets | other.sets | shared)

    def without(self, other: Self) -> Self | None:
        """The rows that `other` leaves, if criteria can say that: it may narrow one column only."""
        both = self & other
        narrowed = [column for column, values in both.sets.items() if values != self.sets.get(column)]
        if len(narrowed) != 1:
            return None
        return self & type(self)({narrowed[0]: ~both.sets[narrowed[0]]})

    def joined(self, other: Self) -> Self | None:
        """The rows of both, if criteria can say that: the two may differ in one column only."""
        differing = [column for column, values in self.sets.items() if values != other.sets.get(column)]
        if len(differing) != 1 or self.sets.keys() != other.sets.keys():
            return None
        [column] = differing
        both = ValueSet.union([self.sets[column], other.sets[column]], self.sets[column].type)
        sets = self.sets | {column: both}
        if not ~both and len(sets) > 1:  # the column no longer narrows anything
            del sets[column]
        return type(self)(sets)


def refuse_overlaps(named: Mapping[str, Criteria]) -> None:
    for (name, criteria), (other_name, other) in combinations(named.items(), 2):
        if criteria.meets(other):
            raise LoadError(
                f'The partitions "{name}" and "{other_name}" overlap: both take rows where {(criteria & other).words}.'
            )


def with_rest(partitions: Sequence[Partition]) -> tuple[Partition, ...]:
    return *partitions, Partition(REST, Not(Or(tuple(each.slice for each in partitions))), REST)


def checks(slices: Sequence[Slice], types: Types) -> list[Slice]:
    """The constraint of each partition. Rest comes last, and its own slice is not read."""
    named = [Criteria.of(each, types) for each in slices[:-1]]
    # PostgreSQL cannot see that adjacent ranges leave Rest nothing between them, so they are joined here.
    rest = [(~values).check(column) for column, values in united_by_column(named, types).items()]
    rest += [Not(criteria.check) for criteria in named if len(criteria.sets) != 1]
    return [*(criteria.check for criteria in named), And(tuple(rest))]


def united_by_column(criteria: Sequence[Criteria], types: Types) -> dict[str, ValueSet]:
    """The values of those that are on one column only."""
    simple: dict[str, list[ValueSet]] = {}
    for each in criteria:
        for column, values in each.sets.items() if len(each.sets) == 1 else ():
            simple.setdefault(column, []).append(values)
    return {column: ValueSet.union(sets, types[column]) for column, sets in simple.items()}


def _in_words(piece: Members | Range) -> str:
    if isinstance(piece, Members):
        return " or ".join("missing" if value is None else value or "empty" for value in piece.values)
    low = "" if piece.low is None else f"{'at least' if piece.includes_low else 'more than'} {piece.low}"
    high = "" if piece.high is None else f"{'at most' if piece.includes_high else 'less than'} {piece.high}"
    if low and high and piece.includes_low and piece.includes_high:
        return f"{piece.low} to {piece.high}"
    return " but ".join(filter(None, (low, high))) or "not missing"

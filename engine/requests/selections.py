"""Which of a source's rows a request stands for, and how that compares with another's."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from engine.layout import Field
from engine.partitioned.criteria import Types
from engine.partitioned.overlap import can_overlap
from engine.slices import EVERYTHING, And, Days, Not, Or, Slice, columns_of, conditions, with_columns
from engine.types import ColumnType


class Selection(Struct, frozen=True):
    criteria: Slice  # in the object's columns
    filter: Slice = EVERYTHING  # in the source's
    region: Slice = EVERYTHING  # as much of the filter as can be said in the object's columns
    unsaid: Slice = EVERYTHING  # the rest of the filter
    types: dict[str, ColumnType] = {}  # of the filter's columns

    @classmethod
    def of(cls, criteria: Slice, filter: Slice, fields: Sequence[Field], types: Types) -> "Selection":
        kept = {each.source: each for each in fields if not each.is_computed and _compares_alike(each, types)}
        names = {source: each.name for source, each in kept.items()}
        said = [part for part in conditions(filter) if _can_be_said(part, kept)]
        return cls(
            criteria,
            all_of(conditions(filter)),
            all_of(with_columns(part, names) for part in said),
            all_of(part for part in conditions(filter) if part not in said),
            {name: types[name] for name in columns_of(filter)},
        )

    def meets(self, other: "Selection", types: Types) -> bool:
        """`types` are the object's."""
        return criteria_meet(self.criteria, other.criteria, types) and self.filter_meets(other)

    def filter_meets(self, other: "Selection") -> bool:
        return self.filter == other.filter or can_overlap(self.filter, other.filter, self.types | other.types)

    def lies_within(self, filter: Slice, types: Types) -> bool:
        """Whether that follows from its own filter alone."""
        own, known = list(conditions(self.filter)), {**self.types, **types}
        return all(part in own or not can_overlap(self.filter, Not(part), known) for part in conditions(filter))


def all_of(parts: Iterable[Slice]) -> Slice:
    return And(tuple(dict.fromkeys(parts)))


def any_of(parts: Iterable[Slice]) -> Slice:
    distinct = tuple(dict.fromkeys(parts))
    return EVERYTHING if EVERYTHING in distinct else distinct[0] if len(distinct) == 1 else Or(distinct)


def criteria_meet(one: Slice, other: Slice, types: Types) -> bool:
    return one == other or can_overlap(one, other, types)


def covers(parts: Sequence[Slice], criteria: Slice, types: Types) -> bool:
    return criteria in parts or not can_overlap(criteria, Not(Or(tuple(parts))), types)


def _compares_alike(field: Field, types: Types) -> bool:
    source = types.get(field.source, field.type)
    return source.kind == field.type.kind or (source.is_exact_number and field.type.is_exact_number)


def _can_be_said(part: Slice, kept: Mapping[str, Field]) -> bool:
    match part:
        case And(parts) | Or(parts):
            return all(_can_be_said(each, kept) for each in parts)
        case Not(inner):
            return _can_be_said(inner, kept)
        case Days(column):  # in a file's text column, a day may have any spelling
            return column in kept and kept[column].type.kind != "text"
        case _:
            return part.column in kept

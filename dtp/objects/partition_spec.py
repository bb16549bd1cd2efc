"""An object's partitions. Rest is not among them: it is always there, and takes what they leave."""

import re
from collections.abc import Sequence
from uuid import uuid4

from msgspec import structs

from console.errors import RefusedError
from console.kinds import Name, Spec
from engine.errors import LoadError
from engine.partitioned.criteria import Criteria, refuse_overlaps
from engine.partitioned.plan import REST, Structure
from engine.partitioned.value_sets import ValueSet
from engine.slices import Members, Range
from integrations.filters import Condition, Filter, predicate

MAX_PARTITIONS = 400
MAX_VALUES = 50_000  # in all of an object's criteria
_RANGES = ("<", "<=", ">", ">=", "between")


class PartitionSpec(Spec, frozen=True, kw_only=True):
    name: Name
    filters: tuple[Filter, ...] = ()
    id: str = ""  # given when stored and never exported


def criteria_of(filters: Sequence[Filter], structure: Structure) -> Criteria:
    """Refuses filters that are no criteria, in a sentence without a subject."""
    if not filters:
        raise LoadError("There must be at least one condition.")
    for each in filters:
        if each.column not in structure.sliceable:
            if each.column not in structure.columns:
                raise LoadError(f'"{each.column}" is not one of the columns: {", ".join(structure.columns)}.')
            if structure.kind == "datastore":
                raise LoadError(f'A DataStore is cut by its key columns, and "{each.column}" is not one of them.')
            raise LoadError(f'"{each.column}" is an amount, and a cube is cut by its other columns.')
        if each.member_expressions:
            raise LoadError(f'Criteria are values and ranges, so "{each.column}" cannot pick a dimension\'s members.')
    try:
        criteria = Criteria.of(predicate(filters), structure.columns)
    except RefusedError as refusal:
        raise LoadError(str(refusal)) from None
    if criteria.is_empty:
        raise LoadError("No row can meet these conditions.")
    return criteria


def filters_of(criteria: Criteria) -> tuple[Filter, ...]:
    """The same criteria, as a definition spells them."""
    filters = []
    for column, values in criteria.sets.items():
        pieces = [_conditions(piece) for piece in values.pieces(column)]
        missing = [Condition(op="is null")] if values.has_null else []
        if left_out := _all_but(values):
            unlike = Condition(op="not in", value=left_out) if left_out[1:] else Condition(op="<>", value=left_out[0])
            filters.append(_filter(column, [unlike, *missing]))
        elif all(len(conditions) == 1 for conditions in pieces):
            filters.append(_filter(column, [condition for [condition] in pieces]))
        elif len(pieces) == 1:
            filters.append(Filter(column=column, all=tuple(pieces[0])))
        else:  # a filter cannot mix OR with AND, so each gap gets one that leaves it out
            for start, end in (~values).spans:
                sides = Range(column, end.value, start.value, not end.is_after, start.is_after)
                filters.append(_filter(column, _bounds(sides)[::-1] + missing))
    return tuple(filters)


def prepared_partitions(
    partitions: Sequence[PartitionSpec], structure: Structure, untyped: set[str], previous: Sequence[PartitionSpec]
) -> tuple[PartitionSpec, ...]:
    partitions = [each for each in partitions if each.name != REST or each.filters]
    if len(partitions) > MAX_PARTITIONS:
        raise RefusedError(f"An object can have at most {MAX_PARTITIONS} partitions.", "partitions")
    if sum(len(one.values) for p in partitions for f in p.filters for one in f.conditions) > MAX_VALUES:
        raise RefusedError(f"The criteria can list at most {MAX_VALUES:,} values. Use ranges.", "partitions")
    named: dict[str, Criteria] = {}
    for position, partition in enumerate(partitions):
        try:
            _check_name(partition.name, [*named])
            named[partition.name] = criteria_of(partition.filters, structure)
            _refuse_numbers_as_text(partition.filters, untyped)
        except LoadError as error:
            raise RefusedError(f'Partition "{partition.name}": {error}', f"partitions[{position}]") from None
    try:
        refuse_overlaps(named)
    except LoadError as error:
        raise RefusedError(str(error), "partitions") from None
    return _with_ids(partitions, previous)


def _check_name(name: str, earlier: list[str]) -> None:
    if name != name.strip() or not name.isprintable():
        raise LoadError("A name cannot hold line breaks, or start or end with a space.")
    if name.lower() == REST.lower():
        raise LoadError(f"{REST} is always there, and takes the rows that match no other. Choose another name.")
    if name.lower() in map(str.lower, earlier):
        raise LoadError("Another partition has this name.")


def _refuse_numbers_as_text(filters: Sequence[Filter], untyped: set[str]) -> None:
    for each in filters:
        bounds = [value for one in each.conditions if one.op.lower() in _RANGES for value in one.values]
        if each.column in untyped and bounds and all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", b) for b in bounds):
            raise LoadError(
                f'"{each.column}" has no type, so it is text, in which 10 comes before 9. '
                "Give it the type integer or decimal, or text if that order is meant."
            )


def _with_ids(partitions: Sequence[PartitionSpec], previous: Sequence[PartitionSpec]) -> tuple[PartitionSpec, ...]:
    """A definitions file has no ids, so there a partition is known by its name, or else by its criteria."""
    ids: dict[str, str] = {}
    for trait in ("id", "name", "filters"):
        unclaimed = {getattr(each, trait): each.id for each in previous if each.id not in ids.values()}
        for each in partitions:
            if each.name not in ids and getattr(each, trait) in unclaimed:
                ids[each.name] = unclaimed.pop(getattr(each, trait))
    return tuple(structs.replace(each, id=ids.get(each.name) or uuid4().hex[:12]) for each in partitions)


def _all_but(values: ValueSet) -> tuple[str, ...]:
    """The single values that it lacks, if it lacks no range."""
    gaps = (~values).spans
    singles = tuple(start.value for start, end in gaps if start.value is not None and start.value == end.value)
    return singles if len(singles) == len(gaps) and values.type.kind != "boolean" else ()


def _filter(column: str, conditions: list[Condition]) -> Filter:
    if len(conditions) == 1:
        return Filter(column=column, op=conditions[0].op, value=conditions[0].value)
    return Filter(column=column, any=tuple(conditions))


def _conditions(piece: Members | Range) -> list[Condition]:
    """All of which hold."""
    if isinstance(piece, Members):
        values = tuple(value for value in piece.values if value is not None)
        if len(values) > 1:
            return [Condition(op="in", value=values)]
        return [Condition(op="=", value=values[0]) if values else Condition(op="is null")]
    if piece.low is not None and piece.high is not None and piece.includes_low and piece.includes_high:
        return [Condition(op="between", value=(piece.low, piece.high))]
    return _bounds(piece) or [Condition(op="is not null")]


def _bounds(piece: Range) -> list[Condition]:
    sides = {">=" if piece.includes_low else ">": piece.low, "<=" if piece.includes_high else "<": piece.high}
    return [Condition(op=op, value=value) for op, value in sides.items() if value is not None]

"""Adds, changes, splits and merges partitions in a definition. Storage moves the rows when it follows."""

from collections.abc import Sequence
from itertools import combinations

from msgspec import structs

from console.errors import RefusedError
from dtp.objects.partition_spec import PartitionSpec, criteria_of, filters_of
from dtp.objects.spec import PartitionedObject


def partition(spec: PartitionedObject, id_: str) -> PartitionSpec:
    if found := next((each for each in spec.partitions if each.id == id_), None):
        return found
    raise RefusedError("That partition has just been merged or removed.")


def replaced(spec: PartitionedObject, ids: Sequence[str], new: Sequence[PartitionSpec]) -> PartitionedObject:
    """The new ones stand where the first of the old ones stood, or else at the end."""
    place = min((spec.partitions.index(partition(spec, id_)) for id_ in ids), default=len(spec.partitions))
    kept = [each for each in spec.partitions if each.id not in ids]
    return structs.replace(spec, partitions=(*kept[:place], *new, *kept[place:]))


def split(spec: PartitionedObject, id_: str, part: PartitionSpec) -> PartitionedObject:
    """`part` takes those of the partition's rows that meet its conditions."""
    whole = partition(spec, id_)
    criteria, cut = (criteria_of(each.filters, spec.structure) for each in (whole, part))
    if not criteria.meets(cut):
        raise RefusedError(f'No row of "{whole.name}" can meet these conditions: there, {criteria.words}.')
    if criteria & cut == criteria:
        raise RefusedError(f'Every row of "{whole.name}" meets these conditions, so nothing would be left of it.')
    if not (left := criteria.without(cut)):
        raise RefusedError("Split by one column at a time, so that what is left can be written as criteria too.")
    halves = structs.replace(whole, filters=filters_of(left)), structs.replace(part, filters=filters_of(criteria & cut))
    return replaced(spec, [id_], halves)


def merged(spec: PartitionedObject, ids: Sequence[str], name: str) -> PartitionedObject:
    if len(set(ids)) < 2:
        raise RefusedError("Tick at least two partitions to merge.")
    parts = [criteria_of(partition(spec, id_).filters, spec.structure) for id_ in dict.fromkeys(ids)]
    while len(parts) > 1:
        for one, other in combinations(parts, 2):
            if both := one.joined(other):
                parts = [both, *(each for each in parts if each is not one and each is not other)]
                break
        else:
            raise RefusedError(
                "Together these rows cannot be written as one partition's criteria. "
                "Partitions can be merged if they are on the same columns and differ in only one."
            )
    return replaced(spec, ids, [PartitionSpec(name=name, filters=filters_of(parts[0]), id=ids[0])])

"""What differs between two versions of a definition, in time that grows with their size alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from engine.tally import abridged

# Entries of a list are the same entry if the first of these keys that tells them all apart has the same value.
_IDENTITIES = (("name",), ("column",), ("period", "from", "to"), ("type", "source"))
_SUMMARISED = 4


class Difference(NamedTuple):
    path: tuple[str, ...]
    before: Any  # None where it is not set
    after: Any

    @property
    def place(self) -> str:
        return " › ".join(self.path)  # noqa: RUF001


def differences(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    if before == after:
        return
    if _both(dict, before, after) and ((before and after) or len(path) < 2):
        before, after = before or {}, after or {}
        for key in {**before, **after}:
            yield from differences(before.get(key), after.get(key), (*path, key))
    elif _both(list, before, after) and any(isinstance(each, dict) for each in (before or after or [])[:1]):
        yield from _in_lists(before or [], after or [], path)
    else:
        yield Difference(path, before, after)


def summary(found: Sequence[Difference]) -> str:
    counts = Counter(each.path[0] for each in found)
    named = [key if count == 1 else f"{key} ({count:,})" for key, count in counts.items()]
    return abridged(named, _SUMMARISED)


def _both(kind: type, *values: object) -> bool:
    return all(value is None or isinstance(value, kind) for value in values)


def _in_lists(before: list[Any], after: list[Any], path: tuple[str, ...]) -> Iterator[Difference]:
    for keys in _IDENTITIES:
        if (old := _by(keys, before)) is not None and (new := _by(keys, after)) is not None:
            break
    else:
        old, new = _by_place(before, after)
    for label in {**old, **new}:
        if label not in old or label not in new:
            yield Difference((*path, label), old.get(label), new.get(label))
        elif old[label] != new[label]:
            yield from differences(old[label], new[label], (*path, label))
    orders = [label for label in old if label in new], [label for label in new if label in old]
    if orders[0] != orders[1]:
        yield Difference((*path, "order"), *orders)


def _by(keys: Sequence[str], entries: list[Any]) -> dict[str, Any] | None:
    try:
        labels = zip(*(map(str, map(itemgetter(key), entries)) for key in keys), strict=True)
        labelled = dict(zip(map(" ".join, labels), entries, strict=True))
    except (KeyError, TypeError):  # an entry lacks a key, or is no mapping
        return None
    return labelled if len(labelled) == len(entries) else None


def _by_place(before: list[Any], after: list[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Equal entries pair off, and the others in their order. A pair is labelled by its earlier place."""
    places: dict[bytes, list[int]] = {}
    for place in reversed(range(len(before))):
        places.setdefault(msgspec.json.encode(before[place]), []).append(place)
    paired = [same.pop() if (same := places.get(msgspec.json.encode(entry))) else None for entry in after]
    unpaired = iter(sorted(place for same in places.values() for place in same))
    new = {}
    for position, (found, entry) in enumerate(zip(paired, after, strict=True), 1):
        partner = next(unpaired, None) if found is None else found
        new[f"new {position}" if partner is None else str(partner + 1)] = entry
    return {str(place): entry for place, entry in enumerate(before, 1)}, new

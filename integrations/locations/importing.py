"""What a file of rules does to those that a location has."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from integrations.locations import store
from integrations.locations.checks import Entry, check_together


@dataclass
class Import:
    rules: list[Entry] = field(default_factory=list)  # all of the location's, afterwards
    added: list[Entry] = field(default_factory=list)
    replaced: list[tuple[Entry, Entry]] = field(default_factory=list)  # before and after
    removed: list[Entry] = field(default_factory=list)
    unchanged: int = 0


def planned_import(location_id: int, entries: Sequence[Entry], removes_others: bool) -> Import:
    """A rule replaces the stored one that has its column, type, source and dates.

    With `removes_others`, the file's columns keep no rule that the file lacks.
    """
    stored = store.entries(store.rules_of(location_id))
    entries = store.spelled_alike(entries, {entry.column for entry in stored})
    check_together(entries)
    arriving: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for position, entry in enumerate(entries):
        arriving[_identity(entry)].append(position)
    cleared = {entry.column for entry in entries} if removes_others else set()
    result = Import()
    for old in stored:
        if positions := arriving.get(_identity(old)):
            new = entries[positions.popleft()]
            result.rules.append(new)
            if (new.rule, new.description) == (old.rule, old.description):
                result.unchanged += 1
            else:
                result.replaced.append((old, new))
        else:
            (result.removed if old.column in cleared else result.rules).append(old)
    result.added = [entries[position] for position in sorted(it for each in arriving.values() for it in each)]
    result.rules += result.added
    if removes_others:  # then the file also settles which of two rules with one order comes first
        result.rules = [entry for entry in result.rules if entry.column not in cleared] + entries
    check_together(result.rules)
    return result


def import_rules(location_id: int, entries: Sequence[Entry], removes_others: bool) -> Import:
    with store.editing(location_id):
        result = planned_import(location_id, entries, removes_others)
        store.replace_all(location_id, result.rules)
    return result


def _identity(entry: Entry) -> Hashable:
    return entry.column, entry.rule.type, entry.rule.source, entry.rule.valid_from, entry.rule.valid_to

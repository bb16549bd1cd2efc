"""Each file has its own decimal mark and date order, so only files that agree on them may be read together."""

from collections import defaultdict
from collections.abc import Collection

import polars as pl

from engine.pool.gathered import positions_of
from engine.rows.formats import EITHER, LIKELY, Formats


def by_habit(formats: Formats, positions: Collection[int]) -> tuple[list[list[int]], list[int]]:
    """Sets of files that agree on the formats which the transform needed, and the files that settle none by themselves.

    A file that shows nothing is read alike in any set.
    """
    shown: defaultdict[int, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for subject, lines, signs in formats.signs():
        distinct = pl.DataFrame({"file": positions_of(lines), "sign": signs}).drop_nulls().unique()
        for position, sign in distinct.iter_rows():
            shown[position][subject].add(sign)
    alike: dict[frozenset[tuple[str, str | None]], list[int]] = {}
    unsettled: list[int] = []
    for position, subjects in shown.items():
        habit = {subject: _settled(signs) for subject, signs in subjects.items()}
        (unsettled if None in habit.values() else alike.setdefault(frozenset(habit.items()), [])).append(position)
    sets = list(alike.values()) or [[]]
    sets[0] += (position for position in positions if position not in shown)
    return sets, unsettled


def _settled(signs: set[str]) -> str | None:
    certain = {sign for sign in signs if sign != EITHER and not sign.startswith(LIKELY)}
    ways = certain or {sign.removeprefix(LIKELY) for sign in signs - {EITHER}}
    return ways.pop() if len(ways) == 1 else None

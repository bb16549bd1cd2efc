"""Reads the point of view and the modes off a file's name."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from console.errors import RefusedError
from engine.plan import ExportMode
from engine.standard import ImportMode

IMPORT_LETTERS: dict[str, ImportMode] = {"a": "append", "r": "replace"}
EXPORT_LETTERS: dict[str, ExportMode] = {"a": "accumulate", "r": "replace", "m": "merge", "s": "subtract"}


def folded(text: str) -> str:
    """Without letter case, spaces and invisible marks, and with accents spelled in one way."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return "".join(each for each in plain if not each.isspace() and unicodedata.category(each) != "Cf")


class Names:
    """Those of one kind of definition."""

    def __init__(self, kind: str, names: Iterable[str]) -> None:
        self.kind = kind
        self._by_fold: dict[str, list[str]] = {}
        for name in names:
            self._by_fold.setdefault(folded(name), []).append(name)

    def meant_by(self, text: str) -> list[str]:
        alike = self._by_fold.get(folded(text), [])
        return [text.strip()] if text.strip() in alike else alike

    def unknown(self, text: str) -> RefusedError:
        return RefusedError(f'There is no {self.kind} named "{text.strip()}".')


class Place(NamedTuple):
    location: str | None
    category: str | None
    rule: str | None = None  # if the name gives one

    def __str__(self) -> str:
        return f'the rule "{self.rule}"' if self.rule else f'"{self.location}" with the category "{self.category}"'


class Reading(NamedTuple):
    id: str
    place: Place
    periods: tuple[str, ...]  # one, or the start and the end
    letters: str

    def modes(self) -> tuple[ImportMode, ExportMode]:
        """Apart from the reading, because a name with wrong letters still tells whose files must wait for it."""
        letters = folded(self.letters)
        if len(letters) != 2 or letters[0] not in IMPORT_LETTERS or letters[1] not in EXPORT_LETTERS:
            raise RefusedError(
                f'"{self.letters.strip()}" is not a pair of modes. The first letter is A (append) or R (replace), '
                "and the second A (accumulate), R (replace), M (merge) or S (subtract)."
            )
        return IMPORT_LETTERS[letters[0]], EXPORT_LETTERS[letters[1]]


def name_forms(separator: str, multi_period: bool) -> list[str]:
    periods = ["Start", "End"] if multi_period else ["Period"]
    return [separator.join(["ID", *place, *periods, "RR"]) for place in (["Location", "Category"], ["Rule"])]


@dataclass
class NameReader:
    """The names of definitions may hold the separator, so it tries every way to cut. An ID never holds it."""

    separator: str
    multi_period: bool
    locations: Sequence[str]
    categories: Sequence[str]
    periods: Sequence[str]
    rules: dict[str, tuple[str | None, str | None]]  # each integration's location and category

    def __post_init__(self) -> None:
        self._locations, self._categories = Names("location", self.locations), Names("category", self.categories)
        self._periods, self._rules = Names("period", self.periods), Names("rule (integration)", self.rules)
        self._period_count = 2 if self.multi_period else 1

    def read(self, name: str) -> Reading:
        id_, *parts = name.split(self.separator)
        if len(parts) < self._period_count + 2:
            raise RefusedError(f"The name has too few parts. {self._advice}")
        letters = parts.pop().partition(".")[0]
        readings: dict[object, Reading] = {}
        for rest, periods in self._with_periods(parts, self._period_count):
            for place in self._places(rest):
                # With _, the rule Paris_Actual and the location Paris with the category Actual are one reading.
                is_plain = not place.rule or folded(place.rule) == folded(f"{place.location}_{place.category}")
                readings[place[:2] if is_plain and len(rest) > 1 else place, periods] = Reading(
                    id_, place, periods, letters
                )
        if not readings:
            raise self._refusal(parts)
        if len(readings) > 1:
            first, second = (f"{it.place} for {' to '.join(it.periods)}" for it in [*readings.values()][:2])
            raise RefusedError(f"The name is ambiguous: it can mean {first}, or {second}.")
        return next(iter(readings.values()))

    def _with_periods(self, parts: Sequence[str], count: int) -> Iterator[tuple[Sequence[str], tuple[str, ...]]]:
        """Each way to take periods off the end, with the parts that it leaves."""
        if not count:
            yield parts, ()
            return
        for cut in range(len(parts) - 1, 0, -1):
            for period in self._periods.meant_by(self.separator.join(parts[cut:])):
                for rest, earlier in self._with_periods(parts[:cut], count - 1):
                    yield rest, (*earlier, period)

    def _places(self, parts: Sequence[str]) -> Iterator[Place]:
        joined = self.separator.join
        for cut in range(1, len(parts)):
            for location in self._locations.meant_by(joined(parts[:cut])):
                yield from (Place(location, category) for category in self._categories.meant_by(joined(parts[cut:])))
        for rule in self._rules.meant_by(joined(parts)):
            yield Place(*self.rules[rule], rule)

    def _refusal(self, parts: Sequence[str]) -> RefusedError:
        """Names the first part from the end that is unknown."""
        for count in range(1, self._period_count + 1):
            if not (found := next(self._with_periods(parts, count), None)):
                left = next(self._with_periods(parts, count - 1))[0]
                return RefusedError(f"{self._periods.unknown(left[-1])} {self._advice}")
            place = found[0]
        if len(place) == 1:
            return self._rules.unknown(place[0])
        if len(place) == 2 and self._locations.meant_by(place[0]):
            return self._categories.unknown(place[1])
        if len(place) == 2 and self._categories.meant_by(place[1]):
            return self._locations.unknown(place[0])
        written = self.separator.join(place).strip()
        return RefusedError(f'"{written}" is neither a rule, nor a location and a category. {self._advice}')

    @property
    def _advice(self) -> str:
        return f"Names here read {' or '.join(name_forms(self.separator, self.multi_period))}."

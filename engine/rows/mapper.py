"""Maps one column. Rules meet each distinct value once, and the rows take their results from a join."""

import operator
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial, reduce

import polars as pl

from engine.errors import LoadError
from engine.mappings import BLANK, IGNORE, Rule, column_named
from engine.matching import Finder
from engine.rows import regexes
from engine.rows.remembered import Remembered
from engine.rows.values import Values
from engine.rule_search import RuleSearch

_RESULTS = pl.Schema({"rank": pl.Int32, "target": pl.String})


@dataclass(frozen=True)
class Mapped:
    inputs: pl.Series
    values: Values
    ranks: pl.Series  # of the rules that won; null where none did
    is_unmapped: pl.Series
    is_ignored: pl.Series
    is_flipped: pl.Series
    mapper: "Mapper"

    @property
    def labels(self) -> pl.Series:
        """Of the rules that won."""
        return self.mapper.labels.gather(self.ranks)


class Mapper:
    def __init__(
        self, column: str, rules: Iterable[Rule], loaded: Collection[str], key_date: date | None = None
    ) -> None:
        self.column = column
        self._when = f" on the key date, {key_date}" if key_date else " for the row's period"
        self._search = search = RuleSearch(column, rules)
        self.rules = search.rules
        self.is_dated = any(rule.is_dated for rule in self.rules)
        self._traits = pl.DataFrame(
            {
                "ignores": [rule.target == IGNORE for rule in self.rules],
                "flips": [rule.flip_sign for rule in self.rules],
                "is_dated": [rule.is_dated for rule in self.rules],
            }
        )
        self._results = Remembered(self._work_out)
        self._multi_winners = Remembered(self._multis)
        self._conditions: list[tuple[str, Remembered]] = []
        for name, finder in search.multis.finders.items():
            if not (found := column_named(name, loaded)):
                raise LoadError(
                    f'A Multi-dimension rule for "{column}" looks at "{name}", '
                    f"which is not among the loaded columns: {', '.join(loaded)}."
                )
            self._conditions.append((found, Remembered(partial(_conditions_met, finder))))

    @cached_property
    def labels(self) -> pl.Series:
        """By rank."""
        return pl.Series([rule.label for rule in self.rules])

    def __call__(self, inputs: Mapping[str, Values], days: pl.Series | None) -> Mapped:
        """`days` has the day on which each row's rules must be valid. Only dated rules need it."""
        values = inputs[self.column].sound
        when = {"day": days} if days is not None and self.is_dated else {}
        keys = pl.DataFrame({"value": values, **when})
        if self._conditions:
            met = [find(inputs[name].sound.to_frame("value")).to_series() for name, find in self._conditions]
            joint = pl.DataFrame({"met": reduce(operator.add, met), **when})
            keys = keys.hstack(self._multi_winners(joint))
        found = self._results(keys)
        ranks = found["rank"]
        is_unmapped = ranks.is_null()
        for name in (self.column, *(name for name, _ in self._conditions)):
            if (faults := inputs[name].faults) is not None:  # no rule may take such a value for a blank
                ranks, is_unmapped = ranks.set(faults.is_not_null(), None), is_unmapped & faults.is_null()
        ignores, flips, is_dated = (self._trait(name, ranks) for name in self._traits.columns)
        is_undecided = is_dated if days is None else is_dated & days.is_null()
        checks: list[tuple[pl.Series, str]] = [
            (is_unmapped & values.is_null(), "a blank value has no mapping rule"),
            (is_unmapped, "has no mapping rule" + self._when * self.is_dated),
            (is_undecided, "meets a rule with validity dates, but the row has no period with dates"),
        ]
        results = Values(found["target"]).refusing(checks)
        return Mapped(values, results, ranks, is_unmapped, ignores & ~is_undecided, flips, self)

    def _trait(self, name: str, ranks: pl.Series) -> pl.Series:
        if not self._traits[name].any():
            return pl.repeat(False, len(ranks), eager=True)
        return self._traits[name].gather(ranks).fill_null(False)

    def _multis(self, keys: pl.DataFrame) -> pl.DataFrame:
        search = self._search
        winners = [
            search.first_valid(search.multis.ranks([int(number) for number in met.split()]), day) if met else None
            for met, day in zip(keys["met"].to_list(), _days(keys), strict=True)
        ]
        return pl.DataFrame({"multi": winners}, {"multi": pl.Int32})

    def _work_out(self, keys: pl.DataFrame) -> pl.DataFrame:
        search, values, days = self._search, _trimmed(keys["value"]), _days(keys)
        multis = keys["multi"].to_list() if "multi" in keys else [None] * keys.height
        ranks = list(map(search.winner, values, multis, days))
        targets = [
            None if rank is None else search.target(rank, value) for rank, value in zip(ranks, values, strict=True)
        ]
        if search.regexes:
            self._try_regexes(values, days, ranks, targets)
        return pl.DataFrame({"rank": ranks, "target": targets}, _RESULTS)

    def _try_regexes(
        self, values: list[str], days: list[date | None], ranks: list[int | None], targets: list[str | None]
    ) -> None:
        left = pl.DataFrame({"value": values, "day": days}, {"value": pl.String, "day": pl.Date}).with_row_index()
        left = left.filter(pl.Series([rank is None for rank in ranks], dtype=pl.Boolean))
        for rank in self._search.regexes:
            if left.is_empty():
                return
            rule = self.rules[rank]
            wins = regexes.matching(left["value"], rule.source)
            if rule.is_dated:
                wins &= left["day"].is_between(rule.valid_from or date.min, rule.valid_to or date.max).fill_null(True)
            if not wins.any():
                continue
            won, left = left.filter(wins), left.filter(~wins)
            results = regexes.replaced(won["value"], rule.source, rule.target)
            uses_value = bool(regexes.groups_in(rule.target))
            for row, result in zip(won["index"].to_list(), results.to_list(), strict=True):
                is_blank = rule.target in (BLANK, IGNORE) or (uses_value and not values[row])
                ranks[row], targets[row] = rank, None if is_blank else result or None


def _conditions_met(finder: Finder, keys: pl.DataFrame) -> pl.DataFrame:
    met = ["".join(f"{number} " for number in finder.ranks(value)) for value in _trimmed(keys["value"])]
    return pl.DataFrame({"met": met}, {"met": pl.String})


def _trimmed(values: pl.Series) -> list[str]:
    return values.str.strip_chars().fill_null("").to_list()


def _days(keys: pl.DataFrame) -> list[date | None]:
    return keys["day"].to_list() if "day" in keys else [None] * keys.height

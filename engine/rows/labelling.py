"""Gives each row of a stream its member of the split, and passes over the rows that no child takes."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Protocol

import polars as pl

from engine.cuts import Choice
from engine.layout import MEMBER, Field
from engine.plan import Split
from engine.rows.filtering import compiled
from engine.rows.formats import Formats
from engine.split_methods import METHODS
from engine.split_methods.method import Member
from engine.splitting import check_member_count

Chooser = Callable[[pl.DataFrame], pl.Series]


class Labelling(Protocol):
    columns: list[str]  # that it reads

    def labelled(self, package: pl.DataFrame, fields: Sequence[Field], formats: Formats) -> pl.DataFrame:
        """With MEMBER."""


class Labeller:
    def __init__(self, split: Split) -> None:
        self.split, self.columns = split, split.columns
        self.passed_over: Counter[Member] = Counter()
        self._is_left_out = METHODS[split.method].leaves_out(split)
        self._taken: set[Member] = set()
        self._choose: Chooser | None = None

    def labelled(self, package: pl.DataFrame, fields: Sequence[Field], formats: Formats) -> pl.DataFrame:
        self._choose = self._choose or self._chooser(
            self.split.cuts.choice if self.split.cuts else None, fields, formats
        )
        package = package.with_columns(self._choose(package).alias(MEMBER))
        if not self._is_left_out:
            return package
        unwanted = []
        for member, rows in package.group_by(MEMBER).len().rows():
            if member in self.passed_over or (member not in self._taken and self._is_left_out(member)):
                self.passed_over[member] += rows
                unwanted.append(member)
            else:
                self._taken.add(member)
        check_member_count(self.split, len(self.passed_over))
        return package.filter(~package[MEMBER].is_in(pl.Series(unwanted, dtype=pl.String).implode(), nulls_equal=True))

    def _chooser(self, branch: Choice | str | None, fields: Sequence[Field], formats: Formats) -> Chooser:
        if branch is None:
            # A member names a child, and PostgreSQL can store no name with a NUL in it.
            return lambda package: package[self.split.dimension].str.replace_all("\0", "\N{SYMBOL FOR NULL}")
        if isinstance(branch, str):
            return lambda package: pl.repeat(branch, package.height, dtype=pl.String, eager=True)
        cases = [(compiled(test, fields, formats), self._chooser(then, fields, formats)) for test, then in branch.cases]
        otherwise = self._chooser(branch.otherwise, fields, formats)

        def choose(package: pl.DataFrame) -> pl.Series:
            places, names = [], []
            remaining = pl.int_range(package.height, eager=True)
            for passes, then in cases:
                if package.is_empty():
                    break
                # A value that cannot be read goes to the last piece, where the load names it.
                is_taken = passes(package).fill_null(False)
                places.append(remaining.filter(is_taken))
                names.append(then(package.filter(is_taken)))
                remaining, package = remaining.filter(~is_taken), package.filter(~is_taken)
            return pl.concat([*names, otherwise(package)]).gather(pl.concat([*places, remaining]).arg_sort())

        return choose

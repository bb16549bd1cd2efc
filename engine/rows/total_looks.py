"""Which of a file's rows look like totals, before any sum is compared."""

from collections.abc import Sequence

import polars as pl

from engine.layout import Field

_SURE_WORDS = r"(?:grand|sub|sous)[- ]?totals?|(?:zwischen|gesamt|end)summe|gesamtergebnis|totals? (?:for|of|général)"
_WORDS = rf"{_SURE_WORDS}|totals?|totale|totaal|totalt|subtotaal|sum|summe|summa|suma|somme|gesamt|ergebnis"
MENTION = rf"(?i)\b(?:{_WORDS})\b"
LABEL = rf"(?i)^\W*(?:(?:report|overall|page|net) )?(?:{_WORDS})(?: amount)?\W*$|^\W*(?:{_SURE_WORDS})\b"
_STEMS = "(?i-u)tota|sum|somme|gesamt|ergebnis"  # found much faster than whole words, above all in one long text
FIGURE = r"^[-+(\u2212\p{Sc}\s]*[0-9][0-9.,'\s]*[-)%\p{Sc}\s]*$|^-$"


class TotalLooks:
    def __init__(
        self, columns: Sequence[str], fields: Sequence[Field], amounts: Sequence[str], bound: Sequence[str]
    ) -> None:
        summed = [each.source for each in fields if each.read_as.kind in ("decimal", "float") or each.name in amounts]
        counted = [each.source for each in fields if each.read_as.kind == "integer" and each.source != columns[0]]
        self.needs_label = not summed  # an integer with nothing beside it is more often an id than a sum
        self.summed = list(dict.fromkeys(summed or counted))
        spellings = {name.casefold() for name in self.summed}
        self.others = [name for name in columns if name.casefold() not in spellings]
        worded = {each.source for each in fields if each.read_as.kind != "integer"}
        self.figures = [name for name in self.others[1:] if name not in worded]
        typed = {each.source for each in fields if each.read_as.kind != "text"}
        # In a column that is bound to a dimension, Total is a member's name, and the hierarchy says whether it loads.
        self.texts = [name for name in self.others if name not in typed and name not in bound]
        # The rest may hold remarks.
        used = {*self.others[:1], *bound, *(each.source for each in fields)}
        self.naming = [name for name in self.others if name in used]

    def may_be_totals(self, package: pl.DataFrame) -> pl.Series:
        return self.candidates(package, self.naming) | self.beside(package).is_not_null()

    def candidates(self, package: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
        """The rows that state a sum or say Total, and have no other value in these columns."""
        passes = self.nameless(package, columns)
        if not passes.any() or any(name not in package for name in self.summed):  # they were unpivoted
            return passes
        has_sum = any_of([package[name].is_not_null() for name in self.summed])
        # The sums may all be in columns that are not loaded.
        labels = [package[name].filter(passes).str.contains(LABEL) for name in self.others if name in package]
        return passes.clone().scatter(passes.arg_true(), has_sum.filter(passes) | any_of(labels))

    def nameless(self, package: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
        """The rows whose cells in these columns are blank, mention a total or hold figures."""
        passes = pl.repeat(True, package.height, eager=True)
        for name in (name for name in columns if name in package):
            texts = package.get_column(name)
            fits = mention_total(texts)
            passes &= (fits | texts.str.contains(FIGURE) if name in self.figures else fits).fill_null(True)
            if not passes.any():
                break
        return passes

    def beside(self, package: pl.DataFrame, rows_before: pl.DataFrame | None = None) -> pl.Series:
        """True where a row mentions a total and otherwise repeats the one before, false where it only says Total."""
        columns = [package.get_column(name) for name in self.texts if name in package]
        mentions = {it.name: mention_total(it) for it in columns} if columns and _has_stem(pl.concat(columns)) else {}
        if not any(each.any() for each in mentions.values()):
            return pl.repeat(None, package.height, dtype=pl.Boolean, eager=True)
        repeats = any_of(list(mentions.values()))
        for name in (name for name in self.others if name in package):
            texts = package[name]
            same = texts == (texts.shift() if rows_before is None else rows_before[name]).fill_null("")
            if rows_before is None:
                same = same.scatter(0, True)  # unknown
            if name in self.figures:
                same |= texts.str.contains(FIGURE)
            repeats &= (same | mentions.get(name, False)).fill_null(True)
        says_total = any_of([package[name].str.contains(LABEL) for name in mentions])
        return repeats.set(~repeats & ~says_total, None)


def mention_total(texts: pl.Series) -> pl.Series:
    if _has_stem(texts):
        return texts.str.contains(MENTION)
    is_blank = texts.is_null()
    return is_blank.set(is_blank, None)


def _has_stem(texts: pl.Series) -> bool:
    return texts.str.join("\n").str.contains(_STEMS).any()


def any_of(tests: Sequence[pl.Series]) -> pl.Series:
    return pl.select(pl.any_horizontal(tests).fill_null(False)).to_series()

"""Finds a file's total and subtotal rows, and checks them against the rows above.

Apart from its sums, a candidate's cells are blank, mention a total or hold figures. One that is plainly a total must
agree. One that could be data, such as `Total Energies,12`, is a total only if it agrees with two rows or more.
A subtotal beside its group's name, such as `US,Total,350`, is told by repeating the other cells of the row before it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import polars as pl

from engine.errors import LoadError
from engine.layout import LINE, LINES_PER_FILE, RESERVED_PREFIX, Field
from engine.rows.formats import Formats
from engine.rows.numbers import plain_numbers
from engine.rows.reader import LACKS, NATURE, FileReader, quoted
from engine.rows.sums import EXACT, sums_by
from engine.rows.values import need_no_work
from engine.types import DECIMAL

_SURE_WORDS = r"(?:grand|sub|sous)[- ]?totals?|(?:zwischen|gesamt|end)summe|gesamtergebnis|totals? (?:for|of|général)"
_WORDS = rf"{_SURE_WORDS}|totals?|totale|totaal|totalt|subtotaal|sum|summe|summa|suma|somme|gesamt|ergebnis"
_MENTION = rf"(?i)\b(?:{_WORDS})\b"
_LABEL = rf"(?i)^\W*(?:(?:report|overall|page|net) )?(?:{_WORDS})(?: amount)?\W*$|^\W*(?:{_SURE_WORDS})\b"
_STEMS = ["tota", "sum", "somme", "gesamt", "ergebnis"]  # found much faster than whole words
_FIGURE = r"^[-+(\u2212\p{Sc}\s]*[0-9][0-9.,'\s]*[-)%\p{Sc}\s]*$|^-$"
_BESIDE = f"{RESERVED_PREFIX}beside"  # in a row that mentions a total beside other values: whether it repeats them


class TotalRows:
    """Costs a look at the columns of text, until that shows a candidate; then the whole file is read once more."""

    def __init__(
        self, file: FileReader, fields: Sequence[Field], amounts: Sequence[str], formats: Formats, bound: Sequence[str]
    ) -> None:
        self._file, self._formats = file, formats
        summed = [each.source for each in fields if each.read_as.kind in ("decimal", "float") or each.name in amounts]
        counted = [each.source for each in fields if each.read_as.kind == "integer" and each.source != file.columns[0]]
        self._needs_label = not summed  # an integer with nothing beside it is more often an id than a sum
        self._summed = list(dict.fromkeys(summed or counted))
        spellings = {name.casefold() for name in self._summed}
        self._others = [name for name in file.columns if name.casefold() not in spellings]
        worded = {each.source for each in fields if each.read_as.kind != "integer"}
        self._figures = [name for name in self._others[1:] if name not in worded]
        self._lines: pl.Series | None = None
        typed = {each.source for each in fields if each.read_as.kind != "text"}
        # In a column that is bound to a dimension, Total is a member's name, and the hierarchy says whether it loads.
        self._texts = [name for name in self._others if name not in typed and name not in bound]
        # What `without` looks at, besides the fields.
        self.needs = [*self._others[:1], *self._texts] if self._summed else []
        self.notices: list[str] = []  # about rows that may be totals, and are loaded
        self.unchecked = ""  # about a total that disagrees, perhaps only because a value above it is bad

    def without(self, package: pl.DataFrame) -> pl.DataFrame:
        if self._lines is None:
            if not self.needs or not self.may_be_totals(package).any():
                return package
            self._lines = pl.Series(self._checked_lines(), dtype=pl.Int64)
            if count := len(self._lines):
                which = f"{count:,} total rows, the first on line" if count > 1 else "the total row on line"
                self._file.notes.append(f"Checked and left out {which} {self._lines[0]}.")
        return package.filter(~package[LINE].is_in(self._lines.implode()))

    def may_be_totals(self, package: pl.DataFrame) -> pl.Series:
        return self._are_candidates(package) | self._beside(package).is_not_null()

    def closing_totals(self) -> Iterator[int]:
        """Among gathered files: the lines that are their file's only total, end it, say so, and agree."""
        for package in self._file.look_ahead(self._file.columns):
            files = package[LINE] // LINES_PER_FILE
            says_total = _any([package[name].str.contains(_LABEL) for name in self._others])
            is_closing = self._are_candidates(package) & says_total & files.is_last_distinct() & files.is_duplicated()
            numbers = [self._formats.read(package, name, DECIMAL).sound.alias(name) for name in self._summed]
            is_bad = _any([each.is_null() & package[each.name].is_not_null() for each in numbers])
            doubtful = set(files.filter(is_bad | (self.may_be_totals(package) & ~is_closing)))
            stated = pl.DataFrame([package[LINE], *numbers]).filter(is_closing)
            above = {file: sums for file, _, sums in sums_by(files, [each.set(is_closing, None) for each in numbers])}
            for line, *texts in stated.iter_rows():
                file = line // LINES_PER_FILE
                agrees = all(Decimal(text) == sum_ for text, sum_ in zip(texts, above[file], strict=True) if text)
                if agrees and file not in doubtful:
                    yield line

    def _are_candidates(self, package: pl.DataFrame) -> pl.Series:
        passes = pl.repeat(True, package.height, eager=True)
        for name in (name for name in self._others if name in package):
            texts = package.get_column(name)
            fits = mention_total(texts)
            passes &= (fits | texts.str.contains(_FIGURE) if name in self._figures else fits).fill_null(True)
            if not passes.any():
                return passes
        if any(name not in package for name in self._summed):  # they were unpivoted
            return passes
        has_sum = _any([package[name].is_not_null() for name in self._summed])
        # The sums may all be in columns that are not loaded.
        labels = [package[name].filter(passes).str.contains(_LABEL) for name in self._others if name in package]
        return passes.clone().scatter(passes.arg_true(), has_sum.filter(passes) | _any(labels))

    def _beside(self, package: pl.DataFrame, rows_before: pl.DataFrame | None = None) -> pl.Series:
        """True where a row mentions a total and otherwise repeats the one before, false where it only says Total."""
        mentions = {name: mention_total(package[name]) for name in self._texts if name in package}
        if not any(each.any() for each in mentions.values()):
            return pl.repeat(None, package.height, dtype=pl.Boolean, eager=True)
        repeats = _any(list(mentions.values()))
        for name in (name for name in self._others if name in package):
            texts = package[name]
            same = texts == (texts.shift() if rows_before is None else rows_before[name]).fill_null("")
            if rows_before is None:
                same = same.scatter(0, True)  # unknown
            if name in self._figures:
                same |= texts.str.contains(_FIGURE)
            repeats &= (same | mentions.get(name, False)).fill_null(True)
        says_total = _any([package[name].str.contains(_LABEL) for name in mentions])
        return repeats.set(~repeats & ~says_total, None)

    def _checked_lines(self) -> list[int]:
        above = _RowsAbove([*self._summed, *self._figures])
        subtotals = _Subtotals()
        lines = []
        previous = pl.DataFrame()
        for package in self._file.look_ahead(self._file.columns):
            package = package.drop(LACKS, strict=False)
            numbers, is_candidate = self._sorted_out(package, above)
            rows_before = pl.concat([previous if previous.height else package.clear(1), package]).head(-1)
            beside = self._beside(package, rows_before)
            if beside.count():
                beside = beside.set(self._are_candidates(package), None)
                is_candidate |= beside.is_not_null() & _any([numbers[name].is_not_null() for name in self._summed])
            candidates = zip(
                *(
                    each.filter(is_candidate).iter_rows(named=True)
                    for each in (package.with_columns(beside.alias(_BESIDE)), rows_before, numbers)
                ),
                strict=True,
            )
            # Each run is a candidate, except at the top of the package, and the rows up to the next one.
            for run, count, sums in sums_by(is_candidate.cum_sum(), [each.set(is_candidate, None) for each in numbers]):
                if run:
                    row, row_before, texts = next(candidates)
                    stated = {name: Decimal(text) for name, text in texts.items() if text}
                    if (
                        self._is_total(row, row_before, stated, above)
                        if row[_BESIDE] is None
                        else self._is_subtotal(row, stated, above, subtotals)
                    ):
                        lines.append(row[LINE])
                        above.mark()
                    else:
                        above.add(1, [stated.get(name, Decimal(0)) for name in numbers.columns])
                above.add(count - bool(run), sums)
            previous = package.tail(1)
        if subtotals.doubt and not subtotals.are_proven:
            raise LoadError(subtotals.doubt)
        if count := subtotals.loaded:
            rows = f"{count:,} rows that mention a total are" if count > 1 else "A row that mentions a total is"
            self.notices.append(
                f"{rows} read as data, not as the sum of the rows above: see {subtotals.first_loaded}. "
                "Add a rule to skip such rows if they are totals."
            )
        return lines

    def _is_subtotal(
        self, row: Mapping[str, Any], stated: dict[str, Decimal], above: "_RowsAbove", subtotals: "_Subtotals"
    ) -> bool:
        stated = {name: amount for name, amount in stated.items() if name in self._summed}
        says_total = any(re.search(_LABEL, row[name] or "") for name in self._texts)
        rows = above.rows_adding_up_to(stated) if row[_BESIDE] else None
        if rows and rows >= 2 and (any(stated.values()) or says_total):
            subtotals.are_proven |= any(stated.values())
            return True
        place = self._file.place({LINE: row[LINE]})
        if rows == 1 and (says_total or subtotals.are_proven):
            subtotals.doubt = subtotals.doubt or (
                f"{place}: this row says Total and repeats the one row above it, so it may be a subtotal or data. "
                "Add a rule to skip it, or turn off the source's total rows (total_rows) to load it."
            )
            return True
        if says_total and row[_BESIDE]:
            self._check(row[LINE], stated, above)
            return True
        subtotals.loaded += 1
        subtotals.first_loaded = subtotals.first_loaded or place
        return False

    def _sorted_out(self, package: pl.DataFrame, above: "_RowsAbove") -> tuple[pl.DataFrame, pl.Series]:
        """The package's numbers, and which of its rows must be looked at one by one."""
        values = {name: self._formats.read(package, name, DECIMAL) for name in self._summed}
        numbers = {name: each.sound for name, each in values.items()}
        is_bad = _any([numbers[name].is_null() & package[name].is_not_null() for name in self._summed])
        for name in self._figures:
            texts, mark = package[name], self._formats.decimal_mark or "point"
            if NATURE + name in package:
                mark = "point"
            if not need_no_work(texts, DECIMAL, mark):
                texts = plain_numbers(texts.set(~texts.str.contains(_FIGURE), None), mark)
            numbers[name] = texts
        is_candidate = self._are_candidates(package)
        is_labelled = is_candidate
        if is_candidate.any():
            is_labelled = _any([mention_total(package[name]) for name in self._others])
        if self._needs_label:
            is_candidate &= is_labelled
        if not above.has_data:
            # Blank cells mark a total only in a file whose other rows fill them.
            is_leading = (~is_candidate).cum_sum() == 0
            is_bare = is_leading & ~_any([package[name].is_not_null() for name in self._others])
            for name in self._summed:
                if len(rows := (is_bare & numbers[name].str.contains("[1-9]")).arg_true()):
                    stated = Decimal(numbers[name][rows[0]])
                    above.on_top = above.on_top or self._fault(package[LINE][rows[0]], name, stated, [Decimal(0)])
            above.has_data = not is_leading.all()
            if above.has_data and above.on_top:
                raise LoadError(above.on_top)
            is_candidate &= is_labelled | ~is_leading
        for name in self._others:
            if len(blanks := package[LINE].filter(package[name].is_null() & ~is_candidate)):
                above.first_blank.setdefault(name, blanks[0])
        if is_bad.any() and not above.first_bad:
            above.first_bad = package[LINE].filter(is_bad)[0]
        return pl.DataFrame(numbers), is_candidate & ~is_bad

    def _is_total(
        self, row: Mapping[str, Any], row_before: Mapping[str, Any], stated: dict[str, Decimal], above: "_RowsAbove"
    ) -> bool:
        if not self._is_plainly_total(row, row_before, above):
            return any(stated.values()) and (above.rows_adding_up_to(stated) or 0) >= 2
        self._check(row[LINE], {name: amount for name, amount in stated.items() if name in self._summed}, above)
        return True

    def _check(self, line: int, stated: Mapping[str, Decimal], above: "_RowsAbove") -> None:
        if stated and above.rows_adding_up_to(stated) is None:
            wrong = (name for name in stated if above.rows_adding_up_to({name: stated[name]}) is None)
            name = next(wrong, next(iter(stated)))
            fault = self._fault(line, name, stated[name], above.sums(name))
            if not 0 < above.first_bad < line:
                raise LoadError(fault)
            self.unchecked = self.unchecked or f"{fault} A value on line {above.first_bad} is not a number."

    def _is_plainly_total(self, row: Mapping[str, Any], row_before: Mapping[str, Any], above: "_RowsAbove") -> bool:
        filled = {name: row[name] for name in self._others if row[name]}
        labels = {name: text for name, text in filled.items() if re.search(_MENTION, text)}
        if not labels:
            return not filled
        names_row_before = (
            re.sub(_MENTION, "", text).strip(" :-") == row_before[name] for name, text in labels.items()
        )
        first_blanks = (above.first_blank.get(name, row[LINE]) >= row[LINE] for name in self._others if not row[name])
        return (
            any(re.search(_LABEL, text) for text in labels.values())
            or any(names_row_before)  # "US Total" under "US"
            or (above.rows > 0 and any(first_blanks))  # blank where every row above has a value
        )

    def _fault(self, line: int, column: str, stated: Decimal, sums: Sequence[Decimal]) -> str:
        found = f"{sums[0]:f}" if len(sums) == 1 else f"{sums[0]:f} since the last total, and {sums[1]:f} in all"
        return (
            f"{self._file.place({LINE: line})}, column {quoted(column)}: this looks like a total of {stated:f}, but "
            f"the rows above add up to {found}. If it is not a total, turn off the source's total rows (total_rows)."
        )


@dataclass
class _Subtotals:
    """What a file's rows such as `US,Total,350` show. Only its end tells whether the doubtful ones are subtotals."""

    are_proven: bool = False  # one of them is the sum of two rows or more
    doubt: str = ""  # about the first that equals a single row
    loaded: int = 0
    first_loaded: str = ""


class _Mark(NamedTuple):
    rows: int
    sums: dict[str, Decimal]


class _RowsAbove:
    """Running sums, and what they were at the start and at each total."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.rows = 0
        self.has_data = False  # whether there was a row that is no candidate
        self.on_top = ""  # about a row that looks like a total, and came before any such row
        self.first_blank: dict[str, int] = {}  # lines
        self.first_bad = 0
        self._sums = dict.fromkeys(columns, Decimal(0))
        self._marks: dict[tuple[str, Decimal], list[_Mark]] = {}
        self.mark()

    def add(self, rows: int, sums: Sequence[Decimal]) -> None:
        self.rows += rows
        self._sums = {
            name: EXACT.add(so_far, more) for (name, so_far), more in zip(self._sums.items(), sums, strict=True)
        }

    def mark(self) -> None:
        self._latest = _Mark(self.rows, self._sums)
        for column_and_sum in self._sums.items():
            self._marks.setdefault(column_and_sum, []).append(self._latest)

    def rows_adding_up_to(self, stated: Mapping[str, Decimal]) -> int | None:
        """How many rows, counted back to some total or to the start, have these sums."""
        before = {name: EXACT.subtract(self._sums[name], amount) for name, amount in stated.items()}
        marks = min((self._marks.get(column_and_sum, []) for column_and_sum in before.items()), key=len)
        return next((self.rows - mark.rows for mark in marks if before.items() <= mark.sums.items()), None)

    def sums(self, column: str) -> list[Decimal]:
        """Since the last total and, if that differs, since the start."""
        return list(dict.fromkeys([EXACT.subtract(self._sums[column], self._latest.sums[column]), self._sums[column]]))


def mention_total(texts: pl.Series) -> pl.Series:
    found = texts.str.contains_any(_STEMS, ascii_case_insensitive=True)
    return texts.str.contains(_MENTION) if found.any() else found


def _any(tests: Sequence[pl.Series]) -> pl.Series:
    return pl.select(pl.any_horizontal(tests).fill_null(False)).to_series()

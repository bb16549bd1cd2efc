"""Finds a file's total and subtotal rows, and checks them against the rows above.

Apart from its sums, a candidate's cells are blank, mention a total or hold figures. One that is plainly a total must
agree. One that could be data, such as `Total Energies,12`, is a total only if it agrees with two rows or more, and so
is one with a remark in a column that is not loaded.
A subtotal beside its group's name, such as `US,Total,350`, is told by repeating the other cells of the row before it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import polars as pl

from engine.errors import LoadError
from engine.layout import LINE, LINES_PER_FILE, RESERVED_PREFIX
from engine.rows.formats import Formats
from engine.rows.numbers import plain_numbers
from engine.rows.reader import LACKS, NATURE, FileReader, quoted
from engine.rows.running_sums import RunningSums
from engine.rows.sums import sums_by
from engine.rows.total_looks import FIGURE, LABEL, MENTION, TotalLooks, any_of, mention_total
from engine.rows.values import need_no_work
from engine.types import DECIMAL

_BESIDE = f"{RESERVED_PREFIX}beside"  # in a row that mentions a total beside other values: whether it repeats them
_REMARKED = f"{RESERVED_PREFIX}remarked"  # whether only a remark keeps the row from being a candidate


class TotalRows:
    """Costs a look at the columns of text, until that shows a candidate; then the whole file is read once more."""

    def __init__(self, file: FileReader, looks: TotalLooks, formats: Formats) -> None:
        self._file, self.looks, self._formats = file, looks, formats
        self._lines: pl.Series | None = None
        # What `without` looks at, besides the fields.
        self.needs = [*looks.others[:1], *looks.texts] if looks.summed else []
        self.notices: list[str] = []  # about rows that may be totals, and are loaded
        self.unchecked = ""  # about a total that disagrees, perhaps only because a value above it is bad

    def without(self, package: pl.DataFrame) -> pl.DataFrame:
        if self._lines is None:
            if not self.needs or not self.looks.may_be_totals(package).any():
                return package
            check = _Check(self._file, self.looks, self._formats)
            self._lines = pl.Series(check.total_lines(), dtype=pl.Int64)
            self.unchecked = check.unchecked
            if count := len(self._lines):
                which = f"{count:,} total rows, the first on line" if count > 1 else "the total row on line"
                self._file.notes.append(f"Checked and left out {which} {self._lines[0]}.")
            if count := check.loaded:
                rows = f"{count:,} rows that look like totals are" if count > 1 else "A row that looks like a total is"
                self.notices.append(
                    f"{rows} read as data, not as the sum of the rows above: see {check.first_loaded}. "
                    "Add a rule to skip such rows if they are totals."
                )
        return package.filter(~package[LINE].is_in(self._lines.implode()))

    def closing_totals(self) -> Iterator[int]:
        """Among gathered files: the lines that are their file's only total, end it, say so, and agree."""
        looks = self.looks
        for package in self._file.look_ahead(self._file.columns):
            files = package[LINE] // LINES_PER_FILE
            says_total = any_of([package[name].str.contains(LABEL) for name in looks.others])
            is_last = files.is_last_distinct() & files.is_duplicated()
            is_closing = looks.candidates(package, looks.others) & says_total & is_last
            numbers = [self._formats.read(package, name, DECIMAL).sound.alias(name) for name in looks.summed]
            is_bad = any_of([each.is_null() & package[each.name].is_not_null() for each in numbers])
            doubtful = set(files.filter(is_bad | (looks.may_be_totals(package) & ~is_closing)))
            stated = pl.DataFrame([package[LINE], *numbers]).filter(is_closing)
            above = {file: sums for file, _, sums in sums_by(files, [each.set(is_closing, None) for each in numbers])}
            for line, *texts in stated.iter_rows():
                file = line // LINES_PER_FILE
                agrees = all(Decimal(text) == sum_ for text, sum_ in zip(texts, above[file], strict=True) if text)
                if agrees and file not in doubtful:
                    yield line


class _Check:
    """One pass over the whole file."""

    def __init__(self, file: FileReader, looks: TotalLooks, formats: Formats) -> None:
        self._file, self._looks, self._formats = file, looks, formats
        self._above = RunningSums([*looks.summed, *looks.figures])
        self._has_data = False  # whether there was a row that is no candidate
        self._on_top = ""  # about a row that looks like a total, and came before any such row
        self._first_blank: dict[str, int] = {}  # lines
        self._first_bad = 0
        # Only the file's end tells whether the rows such as `US,Total,350` that equal a single row are subtotals.
        self._doubt = ""  # about the first of them
        self._has_subtotals = False  # one is the sum of two rows or more
        self.loaded, self.first_loaded = 0, ""  # of the rows that look like totals, and are data
        self.unchecked = ""

    def total_lines(self) -> list[int]:
        looks, above = self._looks, self._above
        lines = []
        previous = pl.DataFrame()
        for package in self._file.look_ahead(self._file.columns):
            package = package.drop(LACKS, strict=False)
            numbers = self._numbers(package)
            is_candidate, is_remarked = self._sorted_out(package, numbers)
            rows_before = pl.concat([previous if previous.height else package.clear(1), package]).head(-1)
            beside = looks.beside(package, rows_before)
            if beside.count():
                beside = beside.set(looks.candidates(package, looks.others), None)
            if (is_doubtful := is_remarked | beside.is_not_null()).any():
                is_candidate |= is_doubtful & any_of([numbers[name].is_not_null() for name in looks.summed])
            marked = package.with_columns(beside.alias(_BESIDE), is_remarked.alias(_REMARKED))
            candidates = zip(
                *(each.filter(is_candidate).iter_rows(named=True) for each in (marked, rows_before, numbers)),
                strict=True,
            )
            # Each run is a candidate, except at the top of the package, and the rows up to the next one.
            for run, count, sums in sums_by(is_candidate.cum_sum(), [each.set(is_candidate, None) for each in numbers]):
                if run:
                    row, row_before, texts = next(candidates)
                    stated = {name: Decimal(text) for name, text in texts.items() if text}
                    if self._is_total(row, row_before, stated):
                        lines.append(row[LINE])
                        above.mark()
                    else:
                        above.add(1, [stated.get(name, Decimal(0)) for name in numbers.columns])
                above.add(count - bool(run), sums)
            previous = package.tail(1)
        if self._doubt and not self._has_subtotals:
            raise LoadError(self._doubt)
        return lines

    def _numbers(self, package: pl.DataFrame) -> pl.DataFrame:
        numbers = {name: self._formats.read(package, name, DECIMAL).sound for name in self._looks.summed}
        for name in self._looks.figures:
            texts, mark = package[name], self._formats.decimal_mark or "point"
            if NATURE + name in package:
                mark = "point"
            if not need_no_work(texts, DECIMAL, mark):
                texts = plain_numbers(texts.set(~texts.str.contains(FIGURE), None), mark)
            numbers[name] = texts
        return pl.DataFrame(numbers)

    def _sorted_out(self, package: pl.DataFrame, numbers: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        """The candidates, and the rows that would be but for a remark."""
        looks = self._looks
        is_bad = any_of([numbers[name].is_null() & package[name].is_not_null() for name in looks.summed])
        is_candidate = is_labelled = looks.candidates(package, looks.others)
        is_remarked = looks.nameless(package, looks.naming) & ~looks.nameless(package, looks.others) & ~is_bad
        if is_candidate.any() or is_remarked.any():
            is_labelled = any_of([mention_total(package[name]) for name in looks.others])
        if looks.needs_label:
            is_candidate, is_remarked = is_candidate & is_labelled, is_remarked & is_labelled
        if not self._has_data:
            # Blank cells mark a total only in a file whose other rows fill them.
            is_leading = (~is_candidate).cum_sum() == 0
            is_bare = is_leading & ~any_of([package[name].is_not_null() for name in looks.others])
            for name in looks.summed:
                if len(rows := (is_bare & numbers[name].str.contains("[1-9]")).arg_true()):
                    stated = Decimal(numbers[name][rows[0]])
                    self._on_top = self._on_top or self._fault(package[LINE][rows[0]], name, stated, [Decimal(0)])
            self._has_data = not is_leading.all()
            if self._has_data and self._on_top:
                raise LoadError(self._on_top)
            is_candidate &= is_labelled | ~is_leading
        is_data = ~is_candidate & ~is_remarked
        for name in looks.others:
            if len(blanks := package[LINE].filter(package[name].is_null() & is_data)):
                self._first_blank.setdefault(name, blanks[0])
        if is_bad.any() and not self._first_bad:
            self._first_bad = package[LINE].filter(is_bad)[0]
        return is_candidate & ~is_bad, is_remarked

    def _is_total(self, row: Mapping[str, Any], row_before: Mapping[str, Any], figures: dict[str, Decimal]) -> bool:
        stated = {name: amount for name, amount in figures.items() if name in self._looks.summed}
        if row[_REMARKED]:
            return self._is_remarked_total(row, row_before, stated)
        if row[_BESIDE] is not None:
            return self._is_subtotal(row, stated)
        if not self._is_plainly_total(row, row_before, self._looks.others):
            return any(figures.values()) and (self._above.rows_adding_up_to(figures) or 0) >= 2
        self._check(row[LINE], stated)
        return True

    def _is_remarked_total(
        self, row: Mapping[str, Any], row_before: Mapping[str, Any], stated: dict[str, Decimal]
    ) -> bool:
        naming, line = self._looks.naming, row[LINE]
        is_plain = self._above.rows > 0 and self._is_plainly_total(row, row_before, naming)
        is_plain &= bool(row[naming[0]]) or self._is_first_blank(naming[0], line)
        if is_plain and (self._above.rows_adding_up_to(stated) or 0) >= (1 if self._has_subtotals else 2):
            self._has_subtotals |= any(stated.values())
            return True
        if row[_BESIDE] is not None:
            if self._is_subtotal(row, stated):
                return True
        elif is_plain:
            self._note_loaded(line)
        self._first_blank |= {name: line for name in naming if not row[name] and self._is_first_blank(name, line)}
        return False

    def _is_subtotal(self, row: Mapping[str, Any], stated: dict[str, Decimal]) -> bool:
        says_total = any(re.search(LABEL, row[name] or "") for name in self._looks.texts)
        rows = self._above.rows_adding_up_to(stated) if row[_BESIDE] else None
        if rows and rows >= 2 and (any(stated.values()) or says_total):
            self._has_subtotals |= any(stated.values())
        elif rows == 1 and (says_total or self._has_subtotals):
            self._doubt = self._doubt or (
                f"{self._file.place(row)}: this row says Total and repeats the one row above it, so it may be a "
                "subtotal or data. Add a rule to skip it, or turn off the source's total rows (total_rows) to load it."
            )
        elif says_total and row[_BESIDE]:
            self._check(row[LINE], stated)
        else:
            self._note_loaded(row[LINE])
            return False
        return True

    def _is_plainly_total(self, row: Mapping[str, Any], row_before: Mapping[str, Any], columns: Sequence[str]) -> bool:
        filled = {name: row[name] for name in columns if row[name]}
        labels = {name: text for name, text in filled.items() if re.search(MENTION, text)}
        if not labels:
            return not filled
        names_row_before = (re.sub(MENTION, "", text).strip(" :-") == row_before[name] for name, text in labels.items())
        first_blanks = (self._is_first_blank(name, row[LINE]) for name in columns if not row[name])
        return (
            any(re.search(LABEL, text) for text in labels.values())
            or any(names_row_before)  # "US Total" under "US"
            or (self._above.rows > 0 and any(first_blanks))
        )

    def _is_first_blank(self, column: str, line: int) -> bool:
        """Whether every row of data above this line has a value there."""
        return self._first_blank.get(column, line) >= line

    def _note_loaded(self, line: int) -> None:
        self.loaded += 1
        self.first_loaded = self.first_loaded or self._file.place({LINE: line})

    def _check(self, line: int, stated: Mapping[str, Decimal]) -> None:
        above = self._above
        if stated and above.rows_adding_up_to(stated) is None:
            wrong = (name for name in stated if above.rows_adding_up_to({name: stated[name]}) is None)
            name = next(wrong, next(iter(stated)))
            fault = self._fault(line, name, stated[name], above.sums(name))
            if not 0 < self._first_bad < line:
                raise LoadError(fault)
            self.unchecked = self.unchecked or f"{fault} A value on line {self._first_bad} is not a number."

    def _fault(self, line: int, column: str, stated: Decimal, sums: Sequence[Decimal]) -> str:
        found = f"{sums[0]:f}" if len(sums) == 1 else f"{sums[0]:f} since the last total, and {sums[1]:f} in all"
        return (
            f"{self._file.place({LINE: line})}, column {quoted(column)}: this looks like a total of {stated:f}, but "
            f"the rows above add up to {found}. If it is not a total, turn off the source's total rows (total_rows)."
        )

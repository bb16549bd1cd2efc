"""Reads one sheet of an Excel workbook."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256

import fastexcel
import polars as pl
from msgspec.structs import replace

from engine.errors import LoadError
from engine.files.content import ZIP, Content, damaged
from engine.files.grid import MAX_PACKAGE_CELLS, GridReader, tidied
from engine.files.header import HEAD_ROWS, MAX_COLUMNS, Header, find_header, head_of
from engine.files.xlsx import Xlsx, check_size
from engine.layout import LINE
from engine.rows.floats import shown_texts
from engine.rows.reader import NATURE, NOT_CALCULATED, quoted
from engine.sources import FileSource

MAX_WORKBOOK_BYTES = 100 << 20
_XLS = b"\xd0\xcf\x11\xe0"
_LOCKED = "EncryptedPackage".encode("utf-16-le")
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}
_MOST_REMEMBERED_BYTES = 16 << 20
# An editor asks for its previews again with every change, and a sheet can only be parsed whole.
_latest_sheet: dict[tuple[bytes, str], pl.DataFrame] = {}


class Workbook:
    def __init__(self, content: Content) -> None:
        self._label = content.label
        if content.read(MAX_WORKBOOK_BYTES, 1):
            raise LoadError(
                f"{self._label} is larger than {MAX_WORKBOOK_BYTES >> 20} MB, the most that a load reads of a "
                "workbook. Save it as CSV."
            )
        self._bytes = content.read(0, MAX_WORKBOOK_BYTES)
        self._xlsx = Xlsx(content) if self._bytes.startswith(ZIP) else None
        if not self._xlsx and _LOCKED in self._bytes:
            raise LoadError(f"{self._label} is locked with a password. Save it without one.")

    @property
    def counts_from_1904(self) -> bool:
        return bool(self._xlsx and self._xlsx.counts_from_1904)

    def sheets(self) -> dict[str, bool]:
        """Each one's name, and whether it is visible."""
        if self._xlsx:
            return self._xlsx.is_visible
        with self._explained():
            book = fastexcel.read_excel(self._bytes)
            return {name: book.load_sheet(name, n_rows=0).visible == "visible" for name in book.sheet_names}

    def cells(self, name: str) -> pl.DataFrame:
        """The sheet from its first row and its first used column on, as a reader's table."""
        key = sha256(self._bytes).digest(), name
        if (cells := _latest_sheet.get(key)) is None:
            _latest_sheet.clear()
            if (cells := self._parsed(name)).estimated_size() <= _MOST_REMEMBERED_BYTES:
                _latest_sheet[key] = cells
        return cells.clone()

    def _parsed(self, name: str) -> pl.DataFrame:
        special = self._xlsx.special_cells(name) if self._xlsx else pl.DataFrame(schema=["row", "column", "digits"])
        with self._explained():
            book = fastexcel.read_excel(self._bytes)

            def load(dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
                return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

            # fastexcel gives a column in one type only. Its text rounds numbers, its floats include text that looks
            # like a number, and its booleans have a value just where a cell is a number or true or false.
            sheet = load("string")
            if not sheet.width:
                return pl.DataFrame({LINE: []})
            check_size(f'{self._label}, sheet "{name}"', sheet.height, sheet.width)
            first = sheet.selected_columns[0].absolute_index
            batch, faults = sheet.to_arrow_with_errors()
            del sheet
            # Unlike to_polars, to_arrow lets other threads run meanwhile, such as the one that renews a worker's lease.
            texts, floats, truths = map(pl.DataFrame, (batch, load("float").to_arrow(), load("boolean").to_arrow()))
        errors: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for fault in faults.errors if faults else ():
            kind = re.search(r"Error\((\w+)\)", fault.detail)
            errors[fault.position[1]][fault.position[0]] = _ERRORS.get(kind[1] if kind else "", "#VALUE!")
        for row, column, _ in special.filter(pl.col("digits").is_null()).iter_rows():
            if not (0 <= column - first < texts.width and row < texts.height):
                raise LoadError(f'{self._label}, sheet "{name}", row {row + 1}: a cell {NOT_CALCULATED}.')
            errors[column - first][row] = "=…"
        columns = {LINE: pl.int_range(1, texts.height + 1, eager=True)}
        for at, column in enumerate(texts):
            numbers = floats[:, at].set(truths[:, at].is_null() | column.is_in(["true", "false"]), None)
            padded = special.filter(pl.col("column") == first + at, pl.col("row") < texts.height).drop_nulls()
            shown = _padded(shown_texts(numbers), padded).fill_null(_without_empty_parts(tidied(column)))
            natures = pl.select(pl.when(numbers.is_not_null()).then(pl.lit("number"))).to_series()
            if rows := list(errors[at]):
                shown, natures = shown.scatter(rows, list(errors[at].values())), natures.scatter(rows, "error")
            columns[str(at)] = shown
            if natures.is_not_null().any():
                columns[f"{NATURE}{at}"] = natures
        return pl.DataFrame(columns)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except fastexcel.FastExcelError as error:
            raise damaged(self._label, error) from None
        except BaseException as error:
            if type(error).__name__ == "PanicException":  # it is no Exception, and would end the worker
                raise damaged(self._label, error) from None
            raise


class ExcelReader(GridReader):
    unit = "row"

    @classmethod
    def reads(cls, content: Content, source: FileSource) -> bool:
        return content.read(0, len(ZIP)) in (ZIP, _XLS)

    def open(self, content: Content, wanted: Sequence[str]) -> Header:
        book = Workbook(content)
        sheets = book.sheets()
        name = self._chosen(sheets)
        self.source = replace(self.source, counts_from_1904=book.counts_from_1904)
        self.label = f'{self.label}, sheet "{name}"'
        self._cells = book.cells(name)
        content.check_unchanged()
        texts = self._cells.select(pl.col(r"^\d+$"))[:, : MAX_COLUMNS + 1]
        is_filled = texts.select(pl.any_horizontal(False, pl.all().is_not_null())).to_series()
        rows = self._cells.select(LINE, *texts.columns).filter(is_filled).head(HEAD_ROWS)
        head = head_of((line, cells) for line, *cells in rows.iter_rows())
        try:
            header = find_header(self.label, head, wanted, self.unit)
        except LoadError as error:
            others = ", ".join(quoted(each) for each, is_visible in sheets.items() if is_visible and each != name)
            raise LoadError(f"{error} The source can also pick a sheet: {others}." if others else str(error)) from None
        self.notes.append(f"The header is on row {header.line} of the sheet {quoted(name)}.")
        return header

    def tables(self, positions: Sequence[int]) -> Iterator[tuple[pl.DataFrame, float]]:
        below = self._cells.slice(self.header.last_line)
        for table in below.iter_slices(MAX_PACKAGE_CELLS // 4 // len(self.header.cells)):
            yield self.without_blank_rows_and_headers(table), table[LINE][-1] / self._cells.height

    def _chosen(self, sheets: dict[str, bool]) -> str:
        wanted = self.source.sheet
        found = [name for name in sheets if (name.casefold() == wanted.casefold() if wanted else sheets[name])]
        if not found:
            lacks = f"no sheet {quoted(wanted)}" if wanted else "no visible sheet, so the source must name one"
            raise LoadError(f"{self.label} has {lacks}. It has: {', '.join(map(quoted, sheets))}.")
        return found[0]


def _padded(numbers: pl.Series, cells: pl.DataFrame) -> pl.Series:
    """The number 10 in the format 0000 is the code 0010."""
    if cells.is_empty():
        return numbers
    digits = pl.zeros(len(numbers), pl.Int64, eager=True).scatter(cells["row"].sort(), cells.sort("row")["digits"])
    return pl.select(pl.lit(numbers).str.zfill(pl.lit(digits.set(numbers.str.contains(r"\D"), 0)))).to_series()


def _without_empty_parts(texts: pl.Series) -> pl.Series:
    """To Excel, a date is a moment at midnight, and a time of day one on the day before its calendar starts."""
    day, clock = r"[0-9]{4}-[0-9]{2}-[0-9]{2}", r"[0-9]{2}:[0-9]{2}:[0-9.]+"
    return texts.str.replace(rf"^1899-12-3[01] ({clock})$", "$1").str.replace(rf"^({day}) 00:00:00$", "$1")

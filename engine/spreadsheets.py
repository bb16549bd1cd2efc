"""Downloads in which text stays text: a spreadsheet neither runs `=SUM(A1)` nor is told that `0010` is ten."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeAlias

from engine.errors import LoadError

Cell: TypeAlias = str | int | Decimal | date | None
Rows: TypeAlias = Iterable[Sequence[Cell]]

MAX_SHEET_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767
_EXACT_DIGITS = 15  # of a spreadsheet's numbers
_NEEDS_GUARD = re.compile(r"'*[-=+@\t\r]")


def as_csv(header: Sequence[str], rows: Rows) -> bytes:
    """In UTF-8 with the mark that Excel needs. An apostrophe goes before text that looks like a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([_guarded(cell) for cell in row] for row in chain([header], rows))
    return text.getvalue().encode("utf-8-sig")


def unguarded(text: str) -> str:
    """The text that `as_csv` was given."""
    return text[1:] if text.startswith("'") and _NEEDS_GUARD.match(text) else text


def as_xlsx(header: Sequence[str], rows: Rows) -> bytes:
    file = io.BytesIO()
    write_xlsx(file, header, rows)
    return file.getvalue()


def write_xlsx(file: io.BytesIO | Path, header: Sequence[str], rows: Rows) -> None:
    """Dates, and numbers that a spreadsheet would round, are written as text."""
    import xlsxwriter  # slow to import, and seldom needed

    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": isinstance(file, Path)}) as workbook:
        sheet = workbook.add_worksheet()
        as_text, bold = workbook.add_format({"num_format": "@"}), workbook.add_format({"bold": True})
        sheet.set_column(0, len(header) - 1, 18, as_text)  # also for what is typed there later
        sheet.freeze_panes(1, 0)
        as_number = workbook.add_format({"num_format": "General"})
        for line, row in enumerate(chain([header], rows)):
            if line == MAX_SHEET_ROWS:
                raise LoadError(f"A sheet holds {MAX_SHEET_ROWS:,} rows, and there are more. Download them as CSV.")
            for place, cell in enumerate(row):
                if isinstance(cell, int | Decimal) and len(Decimal(cell).as_tuple().digits) <= _EXACT_DIGITS:
                    sheet.write_number(line, place, cell, as_number)
                elif len(text := _spelled(cell)) > MAX_CELL_CHARACTERS:
                    raise LoadError(f"Row {line + 1} has a value that is too long for a cell. Choose CSV instead.")
                elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup
                    sheet.write_rich_string(line, place, text[:1], text[1:2], text[2:], as_text)
                elif text:
                    sheet.write_string(line, place, text, as_text if line else bold)


class Format(NamedTuple):
    write: Callable[[Sequence[str], Rows], bytes]
    content_type: str


FORMATS = {  # by a file name's ending
    "xlsx": Format(as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "csv": Format(as_csv, "text/csv; charset=utf-8"),
}


def _guarded(cell: Cell) -> str:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_GUARD.match(cell) else _spelled(cell)


def _spelled(cell: Cell) -> str:
    return "" if cell is None else f"{cell:f}" if isinstance(cell, Decimal) else str(cell)

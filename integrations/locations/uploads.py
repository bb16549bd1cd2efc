"""Reads an uploaded file of rules. It may have no header, so the readers of sources do not suit it."""

import csv
import io
import tempfile
from collections.abc import Iterator
from itertools import islice
from typing import IO

from django.core.files.uploadedfile import UploadedFile

from console.errors import RefusedError
from engine.layout import LINE
from engine.sources import FileSource
from engine.spreadsheets import unguarded
from integrations.locations.checks import MAX_RULES
from integrations.locations.rule_files import Line

MAX_BYTES = 30 << 20
_MAX_LINES = 2 * MAX_RULES  # with room for empty ones


def lines_of(upload: "UploadedFile[bytes]") -> list[Line]:
    if (upload.size or 0) > MAX_BYTES:
        raise RefusedError(f"A file of rules can be at most {MAX_BYTES >> 20} MB.")
    with tempfile.TemporaryFile() as file:
        file.writelines(upload.chunks())
        file.flush()
        lines = list(islice(_lines(file, upload.name or "The file"), _MAX_LINES + 1))
    if len(lines) > _MAX_LINES:
        raise RefusedError(f"A location can have {MAX_RULES:,} rules, and the file has far more lines.")
    return lines


def _lines(file: IO[bytes], name: str) -> Iterator[Line]:
    # These bring Polars, which is slow to import.
    from engine.files.content import Content
    from engine.files.excel import ExcelReader, Workbook
    from engine.files.separator import find_separator
    from engine.files.text import BadTextError, TextFile

    content = Content(file, name)
    if ExcelReader.reads(content, FileSource(name)):
        book = Workbook(content)
        sheet = next((sheet for sheet, is_visible in book.sheets().items() if is_visible), None)
        if sheet is not None:
            cells = book.cells(sheet)
            for line, *texts in cells.select(LINE, *filter(str.isdigit, cells.columns)).iter_rows():
                yield line, [text or "" for text in texts]
        return
    try:
        text = b"".join(block for block, _ in TextFile(content, None, []).blocks()).decode()
    except BadTextError:
        raise RefusedError(f"{name} is not text. Save it as CSV in UTF-8, or as an Excel workbook.") from None
    separator, skipped = find_separator(text[:65536], None, ("source", "target"))
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in rows:
            if line > skipped:
                yield line, [unguarded(cell) for cell in row]
            line = rows.line_num + 1
    except csv.Error as error:
        raise RefusedError(f"Line {line}: its quotes or its length cannot be read ({error}).") from None

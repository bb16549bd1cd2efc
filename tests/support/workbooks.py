import io
import zipfile
from datetime import date
from typing import NamedTuple

import xlsxwriter


class Formatted(NamedTuple):
    value: object
    code: str


class Formula(NamedTuple):
    result: object


def workbook(rows, *, hidden=(), at=(0, 0), **options):
    """The rows are on the sheet Data, which comes after the hidden ones."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, **options}) as book:
        for name in hidden:
            book.add_worksheet(name).write_column(0, 0, ["secret", name])
        sheet = book.add_worksheet("Data")
        sheet.activate()
        for name in hidden:
            book.get_worksheet_by_name(name).hide()
        for row, cells in enumerate(rows, at[0]):
            for column, cell in enumerate(cells, at[1]):
                cell = Formatted(cell, "dd/mm/yyyy") if isinstance(cell, date) else cell
                if isinstance(cell, Formula):
                    sheet.write_formula(row, column, "=A1", None, cell.result)
                elif isinstance(cell, Formatted):
                    sheet.write(row, column, cell.value, book.add_format({"num_format": cell.code}))
                else:
                    sheet.write(row, column, cell)
    return file.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def edited(book, old, new, part="xl/worksheets/sheet1.xml"):
    archive = zipfile.ZipFile(io.BytesIO(book))
    members = {name: archive.read(name) for name in archive.namelist()}
    assert old in members[part]
    return zipped(members | {part: members[part].replace(old, new)})

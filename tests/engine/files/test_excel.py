from datetime import date, datetime, time

import pytest

from engine.errors import LoadError
from engine.files.proposal import proposed_types
from tests.engine.files.loading import field
from tests.support.workbooks import Formatted, Formula, edited, workbook

AMOUNT = field("amount", "numeric")


def column(inbox, values, sql, **options):
    rows = [["id", "v"], *([f"r{number}", value] for number, value in enumerate(values))]
    return inbox.load(workbook(rows, **options), field("v", sql))


def test_the_first_visible_sheet_is_read_below_its_titles_whatever_size_it_states(inbox):
    rows = [["Trial balance"], [], [" ID ", "Amount"], ["a", 1], [], [" b\xa0", 2.5], ["Total", Formula(3.5)]]
    book = workbook(rows, hidden=["Lookup"], at=(2, 1))
    book = edited(book, b'<dimension ref="B3:C9"/>', b'<dimension ref="A1:A1"/>', "xl/worksheets/sheet2.xml")
    loaded = inbox.load(book, "id", AMOUNT)
    assert (loaded.rows, loaded.lines) == ([("a", "1"), ("b", "2.5")], [6, 8])
    assert inbox.load(book, sheet="lookup").rows == [("Lookup",)]
    with pytest.raises(LoadError, match=r'no sheet "Nope"\. It has: "Lookup", "Data"'):
        inbox.load(book, sheet="Nope")


def test_a_total_that_disagrees_names_its_sheet_and_row(inbox):
    with pytest.raises(LoadError, match='sheet "Data", row 4, column "amount": this looks like a total of 4'):
        inbox.load(workbook([["id", "amount"], ["a", 1], ["b", 2], ["Total", 4]]), "id", AMOUNT)


def test_numbers_come_without_float_noise_and_with_all_their_digits(inbox):
    numbers = [
        0.1 + 0.2,
        100.1 - 100,
        1234567.1 + 0.01,
        0.123456789012345,
        1e-12,
        0.1 + 0.2 - 0.3,
        -5,
        1234567890123456,
    ]
    shown = ["0.3", "0.1", "1234567.11", "0.123456789012345", "0.000000000001", "0", "-5", "1234567890123456"]
    assert column(inbox, numbers, "numeric").values == shown
    assert column(inbox, [123456789012.34, "12345678901234567.89"], "numeric").values == [
        "123456789012.34",
        "12345678901234567.89",
    ]


def test_a_stored_number_neither_follows_nor_settles_the_decimal_mark(inbox):
    assert column(inbox, [1.234, 2.345], "numeric").values == ["1.234", "2.345"]
    assert column(inbox, [1.234, "1.234", "2,5", 2.5], "numeric").values == ["1.234", "1234", "2.5", "2.5"]
    assert "would be rounded" in column(inbox, [1.234], "numeric(18,2)").problem
    with pytest.raises(LoadError, match=r'row 3, column "v": "1,234" can be read as'):
        column(inbox, [2.5, "1,234"], "numeric")


@pytest.mark.parametrize("from_1904", [False, True])
def test_a_stored_date_is_never_ambiguous(inbox, from_1904):
    days = [date(2026, 4, 3), "31/03/2026", "01/02/2026"]
    assert column(inbox, days, "date", date_1904=from_1904).values == ["2026-04-03", "2026-03-31", "2026-02-01"]


@pytest.mark.parametrize(("from_1904", "number"), [(False, 46112), (True, 44650)])
def test_a_date_that_lost_its_format_counts_from_the_workbooks_own_start(inbox, from_1904, number):
    loaded = column(inbox, [number, number + 0.25], "timestamp without time zone", date_1904=from_1904)
    assert loaded.values == ["2026-03-31 00:00:00", "2026-03-31 06:00:00"]
    assert "read as Excel's dates" in loaded.notes[-1]
    assert "is not a date" in column(inbox, [26090], "date").problem


def test_cells_loaded_as_text_read_as_they_are_shown(inbox):
    cells = [
        "0010",
        Formatted(10, "0000"),
        10,
        "NA",
        True,
        date(2026, 4, 3),
        datetime(2026, 4, 3, 9, 5),
        Formatted(time(9, 5), "hh:mm"),
    ]
    shown = ["0010", "0010", "10", "NA", "true", "2026-04-03", "2026-04-03 09:05:00", "09:05:00"]
    assert column(inbox, cells, "text").values == shown


@pytest.mark.parametrize("sql", ["text", "numeric", "date"])
@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#REF!", "#VALUE!"])
def test_an_error_cell_is_a_named_problem_in_any_column(inbox, sql, error):
    problem = column(inbox, [None, Formula(error)], sql, at=(3, 2)).problem
    assert problem == f'ledger.csv, sheet "Data", row 6, column "v": "{error}" is an error in the workbook.'


@pytest.mark.parametrize("others", [[], [["b", 1]]])
def test_a_formula_without_a_result_is_not_taken_for_a_blank(inbox, others):
    book = edited(workbook([["id", "amount"], ["a", Formula(7)], *others]), b"<v>7</v>", b"<v/>")
    assert (
        'row 2, column "amount": "=…" is a formula that was never calculated' in inbox.load(book, "id", AMOUNT).problem
    )


def test_types_are_proposed_and_codes_stay_text(inbox):
    rows = [
        ["Code", "Day", "Sum", "Count"],
        [Formatted(10, "0000"), date(2026, 4, 3), 1.234, 1],
        ["0020", None, Formula("#N/A"), 2],
    ]
    with inbox.open(workbook(rows)) as reader:
        assert proposed_types(reader) == {"Code": "text", "Day": "date", "Sum": "decimal", "Count": "integer"}


SMALL = workbook([["id", "amount"], ["a", 1]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: workbook([]), "is empty"),
        (lambda: SMALL[:-100], "damaged or incomplete"),
        (lambda: edited(SMALL, b"</sheetData>", b""), "damaged or incomplete"),
        (lambda: edited(SMALL, b'r="B2"', b'r="XFD1048576"'), "reaches row 1,048,576 and column 16,384"),
        (lambda: edited(SMALL, b"<sheetData>", b"<sheetData>" + b" " * (70 << 20)), "more than 300 times its size"),
        (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "locked with a password"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(2000), "damaged or incomplete"),
    ],
)
def test_a_workbook_that_cannot_be_read_is_refused_with_its_cause(inbox, content, message):
    with pytest.raises(LoadError, match=message):
        inbox.load(content())

import pytest

from engine.errors import LoadError
from engine.files.positions import Layout
from engine.sources import FixedField
from tests.engine.files.loading import field

REPORT = """\
Trial balance of March 2026, in euros

Account  Cost centre       Amount
-------  -----------  -----------
0010     Köln Nord       1.234,50
0020     Bonn               34,50-
\fAccount  Cost centre       Amount
0030

                      ===========
Total                    1.200,00
"""
FIELDS = (FixedField("Account", 1, 9), FixedField("Cost centre", 10, 12), FixedField("Amount", 22))
AMOUNT = field("amount", "numeric")


def layout(text):
    return Layout([line.strip("\f") for line in text.splitlines() if line.strip("-= ")])


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("cp1252", "\r\n"), ("utf-16", "\r")])
def test_a_printed_report_gives_its_rows_with_their_lines(inbox, encoding, line_end):
    content = REPORT.replace("\n", line_end).encode(encoding)
    loaded = inbox.load(content, "account", "cost centre", AMOUNT, fixed_width=FIELDS, block=40)
    assert loaded.rows == [("0010", "Köln Nord", "1234.50"), ("0020", "Bonn", "-34.50"), ("0030", None, None)]
    assert loaded.lines == [5, 6, 8]


def test_without_a_header_every_line_is_a_row(inbox):
    fields = (FixedField("amount", 5, 4), FixedField("id", 1, 2))
    assert inbox.load("01xx0012\n02xx-3.5yy", "id", AMOUNT, fixed_width=fields).values == ["12", "-3.5"]
    with pytest.raises(LoadError, match=r'no column "other"\. Its fixed-width fields are: "amount", "id"'):
        inbox.load("01", "other", fixed_width=fields)


def test_fields_are_proposed_with_the_gap_in_front_of_an_amount_left_to_it():
    assert layout(REPORT).looks_fixed
    assert tuple(layout(REPORT).proposed()) == FIELDS
    unnamed = layout("0010  Cash at bank   1,200.00\n0020  Debt           9,100.00\n")
    assert unnamed.looks_fixed
    assert [(each.name, each.start) for each in unnamed.proposed()] == [
        ("Column 1", 1),
        ("Column 2", 7),
        ("Column 3", 20),
    ]


@pytest.mark.parametrize(
    "text", ["id,  amount\n1,   2\n", "name\nCash at bank\nDebt to bank\n", "a\tb\n1\t2\n", "x", ""]
)
def test_other_text_does_not_look_fixed(text):
    assert not layout(text).looks_fixed


def test_titles_on_later_pages_hide_no_gap():
    rows = "0010  Cash        5.00\n0020  Debt       15.00\n" * 3
    pages = "".join(f"Trial balance  Page {number}\nCode  Name      Amount\n{rows}" for number in (1, 2))
    assert [each.name for each in layout(pages).proposed()] == ["Code", "Name", "Amount"]


def test_a_click_cuts_a_field_and_another_joins_it_again():
    found = layout(REPORT)
    cut = found.with_cut(FIELDS, 15)
    assert cut[1:3] == [FixedField("Cost", 10, 5), FixedField("centre", 15, 7)]
    assert tuple(found.with_cut(cut, 15)) == FIELDS
    assert found.with_cut([FixedField("Mine", 1, 9), FIELDS[2]], 22) == [FixedField("Mine", 1)]

import csv
import io
import os
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.errors import LoadError, StartOverError
from engine.files import text
from tests.engine.files.loading import field

CLEAN = "id,name,amount\n1,Müller,1.50\n2,Café €,-2\n"
ROWS = [("1", "Müller", "1.50"), ("2", "Café €", "-2")]
FIELDS = (field("id", "bigint"), field("name"), field("amount", "numeric"))
SAVED_FORMS = {
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "CR LF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "DOS end mark": CLEAN + "\x1a",
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "announced separator": "sep=~\n" + CLEAN.replace(",", "~"),
    "titles": "Ledger, March, final\nPeriod:;3\n\n" + CLEAN.replace(",", ";"),
    "padded titles": "Ledger,,\nAmount,in euros,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n,,,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("amount,", "amount"),
    "padding": CLEAN.replace(",", " , ").replace("\n", "\xa0\n"),
    "no-break spaces": CLEAN.replace(",1.50", ",\xa01.50").replace("ller", "ller\u2003"),
    "tabs as padding": CLEAN.replace("ller", "ller\t"),
    "padded quotes": 'id, "name" ,amount\n1, " Müller " ,1.50\n"2","Café €","-2"\n',
    "underlined header": CLEAN.replace("amount\n", "amount\n---,----,---\n"),
    "row of units": CLEAN.replace("amount\n", "amount\n\n,-,€\n"),
    "Markdown fence": f"```csv\n{CLEAN}```\n\n",
    "repeated header": CLEAN.replace("2,Café", "id,name,amount\n2,Café"),
}


@pytest.mark.parametrize("block", [None, 7])
@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_gives_the_rows_of_a_clean_one(inbox, form, block):
    assert inbox.load(SAVED_FORMS[form], *FIELDS, block=block).rows == ROWS


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_the_header_is_found_with_nothing_wanted(inbox, form):
    with inbox.open(SAVED_FORMS[form]) as reader:
        assert reader.columns == ["id", "name", "amount"]


def test_a_markdown_fence_is_no_row_of_a_single_column_and_nothing_may_follow_it(inbox):
    assert inbox.load("```\nmember\nCash\n```\n").rows == [("Cash",)]
    assert inbox.load("member\nCash\n```\n").rows == [("Cash",), ("```",)]
    with pytest.raises(LoadError, match="line 5: there is text below the closing"):
        inbox.load("```\nmember\nCash\n```\nRegards\n", block=7)


def test_dashes_are_values_in_the_first_column_and_below_the_first_row(inbox):
    assert inbox.load("member,alias\n-,-\n,-\n").rows == [("-", "-"), (None, "-")]


def test_wanted_names_keep_their_spelling_and_the_others_the_files(inbox):
    with inbox.open(' KONTO ;"Cost\ncentre";Betrag\n1;2;3\n', ["konto", "Konto", "cost centre"]) as reader:
        assert reader.columns == ["konto", "Konto", "cost centre", "Betrag"]
        assert next(reader.packages(["Konto", "konto", "Betrag"])).rows() == [("1", "1", "3", 3)]


def test_blank_and_repeated_names_are_numbered(inbox):
    with inbox.open("a,,Sum,Sum,,\n1,2,3,4,5,\n") as reader:
        assert reader.columns == ["a", "Column 2", "Sum (1)", "Sum (2)", "Column 5"]
    assert inbox.load("a,Sum,Sum\n1,2,3\n", "sum (2)").values == ["3"]
    with pytest.raises(LoadError, match='more than one column "Sum"'):
        inbox.load("a,Sum,Sum\n1,2,3\n", "Sum")


@pytest.mark.parametrize("header", [",2025,2026", ",name,city", "id,,city"])
def test_a_header_with_a_blank_name_is_not_taken_for_a_title(inbox, header):
    assert inbox.load(f"{header}\na,1,2\nb,3,4\n").lines == [2, 3]


def test_a_value_that_is_spelled_like_a_missing_column_is_not_taken_for_the_header(inbox):
    with pytest.raises(LoadError, match='no column "2015"'):
        inbox.load("year,amount\n2014,1\n2015,2\n2016,3\n", "2015")


def test_a_trailing_separator_does_not_hide_a_row_with_more_fields(inbox):
    with pytest.raises(LoadError, match="line 3: the row has more fields"):
        inbox.load("id,amount,\n1,5,\n2,1,234.50,\n")


def test_a_missing_column_lists_those_that_exist(inbox):
    with pytest.raises(LoadError, match=r'no column "cost"\. Its header, on line 2, has: "id", "name", "amount"\.'):
        inbox.load("Title\n" + CLEAN, "id", "cost")


@pytest.mark.parametrize("content", ["id,tags\n1,a;b;c\n2,c;d;e\n", "id;tags, all\n1,5;a\n", "id\ttags\n1,000\ta, b\n"])
def test_other_separators_inside_values_do_not_mislead(inbox, content):
    with inbox.open(content) as reader:
        assert len(reader.columns) == 2
        assert reader.columns[0] == "id"


def test_a_single_column_keeps_its_other_separators(inbox):
    assert inbox.load("name\na;b\n\nc\nd\n").values == ["a;b", "c", "d"]


def test_settings_overrule_what_would_be_found(inbox):
    assert inbox.load("a,b§c\nЖизнь,1§2\n".encode("cp1251"), separator="§", encoding="cp1251").rows == [
        ("Жизнь,1", "2")
    ]


def test_a_windows_byte_deep_in_the_file_decides_the_encoding(inbox):
    loaded = inbox.load(b"id,name\n" + b"1,plain\n" * 500 + b"2,\xa35\n", block=256)
    assert loaded.values[-1] == "£5"
    assert "The encoding is Windows-1252." in loaded.notes


def test_a_change_of_encoding_names_its_line(inbox, monkeypatch):
    monkeypatch.setattr(text, "MAX_ROW_BYTES", 100)
    with pytest.raises(LoadError, match="line 303: the text is not UTF-8"):
        inbox.load("id,name\n1,é\n".encode() + b"1,plain\n" * 300 + b"2,\xa35\n", block=256)


def test_stray_quotes_are_text(inbox):
    content = 'id,name\n1,5" pipe\n2,"Big" Co\n3,"He said "hi" there"\n4,6" pipe\n'
    assert inbox.load(content).values == ['5" pipe', '"Big" Co', 'He said "hi" there', '6" pipe']


@pytest.mark.parametrize("block", [None, 5])
@pytest.mark.parametrize("below", ["", "3,c,3\n", '3,"c",3\n', '3,5" pipe,3\n4,d,4\n'])
def test_an_unclosed_quote_names_its_line(inbox, below, block):
    with pytest.raises(LoadError, match=r"ledger\.csv, line 4: a quote opens"):
        inbox.load('id,name,amount\n1,"a\nb",1\n2,"b,2\n' + below, block=block)


@pytest.mark.parametrize("block", [None, 9])
def test_a_row_with_more_fields_names_its_line(inbox, block):
    with pytest.raises(LoadError, match="line 4: the row has more fields than the header's 3"):
        inbox.load(CLEAN + "3,x,1,234.50\n", *FIELDS, block=block)


def test_a_short_row_lacks_text_harmlessly_but_not_a_number(inbox):
    content = "id,amount,memo\n1,5\n2,,\n3\n"
    loaded = inbox.load(content, "id", field("amount", "numeric"), "memo")
    assert loaded.rows == [("1", "5", None), ("2", None, None)]
    assert loaded.problem == 'ledger.csv, line 4, column "amount": the row ends before this column.'


def test_a_value_that_looks_like_the_start_of_an_archive_is_text(inbox):
    assert inbox.load("a,b\nx^,1\nx^,2\n", block=1).rows == [("x^", "1"), ("x^", "2")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n,,\n", {}, "is empty"),
        (CLEAN.encode("utf-16-le"), {}, "encoding"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00,a\n", {}, "damaged or incomplete"),
        (CLEAN, {"encoding": "klingon"}, "is not an encoding"),
        (CLEAN, {"encoding": "utf-16"}, "line 1: the text is not utf-16"),
        (CLEAN, {"separator": "||"}, "must be one character"),
        ("_splitdeck_line,a\n1,2\n", {}, "Splitdeck's own"),
        (",".join(f"c{n}" for n in range(1601)), {}, "more than 1,600 columns"),
        ("a,b\n1,2\n1," + "x" * (1 << 20) + "xx\n3,4\n", {}, "line 3: the row is longer than 1 MB"),
        ("a,b\n" + "x" * (8 << 20), {}, "line 2: the row is longer than 1 MB"),
        ('a,b\n1,"' + "x\n" * (3 << 20), {}, "line 2: a quote opens"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(inbox, content, options, message):
    with pytest.raises(LoadError, match=message):
        inbox.load(content, **options)


def test_a_file_beyond_the_size_limit_is_refused(inbox, monkeypatch):
    monkeypatch.setattr("engine.files.content.MAX_FILE_BYTES", 10)
    with pytest.raises(LoadError, match="is larger than"):
        inbox.load(CLEAN)


def test_a_file_that_is_edited_while_it_is_read_does_not_load(inbox, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 16)
    with inbox.open(CLEAN) as reader:
        packages = reader.packages(["id"])
        next(packages)
        (inbox.folder / "ledger.csv").write_text(CLEAN.replace("-2", "-3"))
        os.utime(inbox.folder / "ledger.csv", ns=(1, 1))
        with pytest.raises(StartOverError, match="changed while it was being read"):
            list(packages)


def test_a_file_that_is_replaced_while_it_is_read_loads_as_it_was(inbox, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 16)
    with inbox.open(CLEAN) as reader:
        (inbox.folder / "new.csv").write_text("other\n")
        (inbox.folder / "new.csv").replace(inbox.folder / "ledger.csv")
        assert [each for package in reader.packages(["id"]) for each in package["id"]] == ["1", "2"]


def test_very_short_rows_come_in_smaller_packages(inbox):
    with inbox.open("a\r\n" + "1\r\n" * 900_000) as reader:
        heights = [package.height for package in reader.packages(["a"])]
    assert sum(heights) == 900_000
    assert max(heights) < 250_000


def test_progress_follows_the_load_and_not_a_look_ahead(inbox, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 16)
    with inbox.open(CLEAN) as reader:
        list(reader.look_ahead(["id"]))
        assert reader.progress == 0
        first, last = (reader.progress for _ in reader.packages(["id"]))
        assert 0 < first < last == 1


cells = st.text(st.sampled_from(list("ab0 ,;\t|\"\r\n\\.é€\xa0\ufeff#'")), max_size=6)
amounts = st.none() | st.builds(lambda n, scale: Decimal(f"{n}E-{scale}"), st.integers(), st.sampled_from([0, 1, 2, 9]))


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.tuples(st.sampled_from(["US", "FR", "0010"]), cells, amounts, cells), max_size=8),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    block=st.sampled_from([3, 17, 30, 64, None]),
)
def test_rows_lines_and_totals_equal_those_of_pythons_csv_and_decimal(
    inbox, rows, separator, line_end, quoting, encoding, block
):
    content = ""
    for entity, memo, amount, note in [("entity", "memo", "amount", "note"), *rows]:
        line = io.StringIO()
        amount = f"{amount:f}" if isinstance(amount, Decimal) else amount
        csv.writer(line, delimiter=separator, quoting=quoting).writerow([entity, memo, amount, note])
        content += line.getvalue().removesuffix("\r\n") + line_end
    oracle = csv.reader(io.StringIO(content, newline=""), delimiter=separator)
    parsed = [(tuple(cell.strip() or None for cell in row), oracle.line_num + 1) for row in oracle]

    fields = ("entity", "memo", field("amount", "numeric"), "note")
    loaded = inbox.load(content.encode(encoding), *fields, amounts=["amount"], dimension="entity", block=block)

    assert loaded.rows == [row for row, _ in parsed[1:]]
    assert loaded.lines == [next_line for _, next_line in parsed[:-1]]
    assert set(loaded.tallies) == {row[0] for row in rows}
    for entity, tally in loaded.tallies.items():
        own = [Fraction(row[2] or 0) for row in rows if row[0] == entity]
        assert (tally.read, Fraction(tally.totals["amount"])) == (len(own), sum(own))

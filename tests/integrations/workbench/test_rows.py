import csv
import io
from decimal import Decimal

import fastexcel
import pytest

from engine.kept.browsing import LINES_A_STRETCH
from engine.postgres.session import Session
from integrations.workbench import downloads
from runs.models import Load
from runs.settling import expire_load
from runs.undoing import undo_run
from tests.integrations.workbench.conftest import COLUMNS

LINES = "fr 100 1.5, fr 999 20, de 110 300, fr 120 x, fr 130 4000"


def download(books, ending, **query):
    return b"".join(books.client.get(f"{books.url}rows.{ending}", query).streaming_content)


def test_each_status_has_its_count_and_amount_and_each_value_its_rule(books):
    books.define(on_error="reject_rows")
    books.load(LINES)
    page = books.get(tab="rows")
    totals = {status.value: (total.rows, *total.amounts) for status, total in page.context["totals"]}
    assert totals == {"valid": (2, Decimal("4001.5")), "invalid": (2, 300), "ignored": (1, 20)}
    first, _, third, *_ = page.context["table"].lines
    assert (first.row.is_sent, third.row.is_sent) == (True, False)
    assert first.sources == ["fr", "100", "1.5"]
    assert [(it.text, it.rule and it.rule.source) for it in first.targets[1:3]] == [("France", "fr"), ("Bank", "1*")]
    assert "lines.csv, line 2" in page.text
    assert "has no mapping rule" in page.text
    books.deck.apply(locations=[{"name": "Lyon"}])
    assert "Like 1* → Bank (changed since)" in books.get(tab="rows").text


@pytest.mark.parametrize(
    "query, lines",
    [
        ({"status": "invalid"}, [4, 5]),
        ({"q": "BANK", "status": "valid"}, [2, 6]),
        ({"q": "no mapping"}, [4]),
        ({"q": "%"}, []),
        ({"column": ["source:account"] * 2 + ["source:entity"], "value": ["100", "110", "fr"]}, [2]),
        ({"column": "rule:account", "value": "Explicit 999 → IGNORE"}, [3]),
        ({"column": "target:amount", "value": "\N{SYMBOL FOR NULL}null"}, [5]),
    ],
)
def test_filters(books, query, lines):
    books.load(LINES)
    assert books.lines(**query) == lines


def test_bad_addresses_are_explained(books):
    books.load(LINES)
    for query, said in [
        ({"load": "x"}, "no such load"),
        ({"q": "\0"}, "NUL character"),
        ({"column": "source:gone", "value": "1"}, "have no column"),
        ({"period": "May"}, "No kept rows here"),
        ({"page": "9" * 30}, "Unmapped members"),
    ]:
        assert said in books.get(**query).text


def test_pages_hold_every_row_once_in_the_order_of_import_even_if_the_columns_changed(books):
    books.load(", ".join(f"fr 1{number} 1" for number in range(90)))
    books.define(columns=COLUMNS[::-1])
    books.load(", ".join(f"fr 1{number} 1" for number in range(90, 160)), IMPORTMODE="Append", EXPORTMODE="No Export")
    lines = [line for page in range(1, 5) for line in books.get(page=page).context["table"].lines]
    assert [line.sources[1] for line in lines] == [f"1{number}" for number in range(160)]
    assert [line.row.is_sent for line in lines] == [True] * 90 + [False] * 70


def test_it_opens_on_a_failed_load_and_otherwise_on_the_last_period(books):
    assert "No kept rows here" in books.get().text
    books.load("fr 100 1")
    books.load("fr 100 2, fr 100 3", "May")
    assert "Kept for Actual, May" in books.get().text
    assert books.lines(period="Apr") == [2]
    failed = books.load("de 100 2")
    link = f"{books.url}?load={Load.objects.get(step__run=failed).pk}"
    assert f"?{books.get().context['address']}" in link
    child = failed.steps.get(load__isnull=False).load.children.get()
    for url in (failed.get_absolute_url(), f"/runs/{failed.pk}/children/{child.pk}/"):
        assert link in books.client.get(url, headers={"HX-Request": "true"}).text


def test_missing_rows_are_accounted_for(books):
    first, second = books.load("fr 100 1"), books.load("fr 100 2")
    one, two = (Load.objects.get(step__run=run) for run in (first, second))
    assert "A later load has replaced these rows" in books.get(load=one.pk).text
    books.deck.finish(undo_run(second, "a test"))
    assert "has been undone" in books.get(load=two.pk).text
    expire_load(one)
    assert "passed their retention" in books.get().text


def test_quick_mode_says_that_it_keeps_nothing_and_shows_the_first_rows(books):
    books.define(mode="quick", columns=COLUMNS[1:], target={"table": "cells"}, export_mode="append")
    books.load("fr 100 1")
    assert "Quick mode keeps no valid rows" in books.get().text
    assert "Bank" in books.client.get(f"{books.url}first-rows/").text


def test_rejects_download_with_text_as_text_and_exact_amounts(books):
    books.load("fr 100 1, fr 0010 12345678901234567.89, =SUM(A1) 0020 -0.10")
    sheet = fastexcel.read_excel(download(books, "xlsx", status="invalid")).load_sheet(0, dtypes="string").to_polars()
    assert sheet.select("entity", "account", "Target amount", "File line").rows() == [
        ("fr", "0010", "12345678901234567.89", "3"),
        ("=SUM(A1)", "0020", "-0.1", "4"),
    ]
    rows = [*csv.DictReader(io.StringIO(download(books, "csv", q="sum").decode("utf-8-sig")))]
    assert [(it["entity"], it["account"], it["Target amount"], it["Read from"]) for it in rows] == [
        ("'=SUM(A1)", "0020", "-0.10", "lines.csv")
    ]


def test_a_workbook_past_its_limit_is_refused_but_csv_is_not(books, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_WORKBOOK_ROWS", 4)
    books.load(LINES)
    assert "holds 4 rows, and these are 5" in books.client.get(f"{books.url}rows.xlsx", follow=True).text
    assert len(download(books, "csv").splitlines()) == 6


def test_a_filter_offers_the_values_that_the_rows_have(books):
    books.load(LINES)
    found = books.client.post(f"{books.url}values/", {"column": "source:account", "search": "2"}).json()
    assert [each["text"] for each in found["choices"]] == ["120", "(null)"]


def test_pages_run_on_from_one_stretch_into_the_next_and_the_rows_are_surveyed_once(books, monkeypatch):
    count, surveys, execute = LINES_A_STRETCH + 60, [], Session.execute

    def counting(session, query, *args, **options):
        surveys.extend([query] * ("min(ctid)" in str(query)))
        return execute(session, query, *args, **options)

    books.define(on_error="reject_rows")
    lines = "".join(f"{'fr' if at % 70 else 'de'};1{at};1\n" for at in range(2, count + 2))
    books.deck.write("lines.csv", "entity;account;amount\n" + lines)
    books.deck.run(STARTPERIOD="Apr")
    monkeypatch.setattr(Session, "execute", counting)
    assert [line for page in (82, 83, 84) for line in books.lines(page=page)] == [*range(4052, count + 2)]
    assert books.lines(status="invalid") + books.lines(status="invalid", page=2) == [*range(70, count + 2, 70)]
    assert len(surveys) == 1


def test_rows_are_found_after_the_table_has_been_rewritten(books):
    for _ in range(4):  # the first load's rows are deleted, and leave a gap
        books.load("fr 100 1, fr 110 2")
    assert books.lines() == [2, 3]
    books.dw.sql(f'vacuum full "splitdeck_{books.dw.name}".kept_rows')
    assert books.lines() == [2, 3]

from decimal import Decimal

from runs.models import Load
from runs.settling import expire_load
from tests.integrations.workbench.conftest import COLUMNS, TARGET


def drilled(books, row=0):
    return books.client.get(books.client.get(f"/integrations/{books.pk}/rows/").context["drills"][row])


def sums(page):
    return [(each.target, each.kept) for each in page.context["drill"].comparisons]


def test_a_cell_leads_to_its_own_lines_only(books):
    books.define(on_error="reject_rows")
    books.load("fr 100 1.5, fr 999 9, de 100 9, fr 110 2")
    books.load("fr 120 4", IMPORTMODE="Append")
    books.load("fr 100 9", "May")
    books.load("fr 100 9", IMPORTMODE="Append", EXPORTMODE="No Export")
    page = drilled(books)
    assert [line.sources[1] for line in page.context["table"].lines] == ["100", "110", "120"]
    assert sums(page) == [(Decimal("7.5"), Decimal("7.5"))]
    assert "The source rows add up to the cell" in page.text


def test_values_are_compared_as_the_target_holds_them(books):
    books.deck.apply(locations=[{"name": "Lyon"}])
    books.dw.sql("create table cells(id serial, period char(6), entity date, account numeric(9, 2), amount numeric)")
    books.define(target={"table": "cells", "amounts": ["amount"]}, export_mode="append", on_error="reject_rows")
    books.load("30.04.2026 7.5 1, 2026-04-30 7.50 2, never 7.5 4, 30.04.2026  8")
    assert [sums(drilled(books, row)) for row in (0, 2)] == [[(3, 3)], [(8, 8)]]


def test_a_cell_that_the_kept_rows_do_not_explain_says_why(books):
    books.load("fr 100 1")
    books.load("fr 100 10", EXPORTMODE="Accumulate")
    page = drilled(books)
    assert sums(page) == [(11, 10)]
    assert "do not explain" in page.text
    assert "exported with Accumulate" in page.text
    assert "passed their retention" not in page.text
    expire_load(Load.objects.latest("pk"))
    books.deck.define({"files": "other.csv"}, TARGET, "merge", name="Other", columns=COLUMNS)
    page = drilled(books)
    assert "passed their retention" in page.text
    assert "load this table too: Other" in page.text


def test_quick_mode_has_no_rows_to_drill_to(books):
    books.define(mode="quick")
    books.load("fr 100 1")
    assert "runs in Quick mode, which keeps no valid rows" in drilled(books).text

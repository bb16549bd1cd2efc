"""What the run dialog and the run page say about Standard loads."""

import re
from decimal import Decimal

import pytest
import xlsxwriter
from django.utils.html import strip_tags

from runs.undoing import undo_run
from tests.integrations.workbench.conftest import RULES


def words(response):
    return re.sub(r"\s+", " ", strip_tags(response.text.replace("<", " <")))


def previewed(books, imports, exports):
    variables = {"step": "load", "STARTPERIOD": "Apr", "IMPORTMODE": imports, "EXPORTMODE": exports}
    return words(books.client.get(f"/runs/start/{books.pk}/forecast/", variables))


def totals(books, run):
    return words(books.client.get(run.get_absolute_url(), {"tab": "totals"}))


def test_modes_that_read_no_source_are_previewed_from_the_kept_rows(books):
    assert "has no kept rows for Apr" in previewed(books, "no_import", "merge")
    books.define(on_error="reject_rows", checks=[{"type": "control_total", "equals": "3", "on_failure": "warn"}])
    books.load("fr 100 1, fr 700 2")
    books.map({"700": "Sales"})
    (books.deck.inbox / "lines.csv").unlink()
    as_kept = previewed(books, "no_import", "replace")
    assert "Kept rows 2 Of them invalid 1 To be sent 1 Total of amount 1 " in as_kept
    assert "Will clear 1 row" in as_kept
    assert "Warns." in as_kept
    remapped = previewed(books, "map_and_validate", "replace")
    assert "Kept rows 2 To be sent 2 Total of amount 3 " in remapped
    assert "Passes." in remapped
    assert "To be sent 1 " in previewed(books, "map_and_validate", "accumulate")
    books.deck.apply(locations=[{"name": "Lyon", "mappings": RULES}])
    books.define()
    assert "would fail. lines.csv, line 3" in previewed(books, "map_and_validate", "merge")


def test_the_preview_of_append_counts_the_kept_rows_that_go_with_it(books):
    books.load("fr 100 1, fr 110 2")
    assert "Kept rows sent with them 2" in previewed(books, "append", "merge")
    assert "Kept rows sent" not in previewed(books, "append", "accumulate")


def test_control_totals_tell_what_was_read_from_what_was_sent(books):
    kept = totals(books, books.load("fr 100 1, fr 110 2", EXPORTMODE="No Export"))
    assert "Read 2 Kept = 2" in kept
    assert "Sent to the target 0 Inserted 0 Updated 0 Unchanged 0 Combined by key 0" in kept
    sent = totals(books, books.load("fr 100 9", IMPORTMODE="No Import"))
    assert "Read from the kept rows 2 Loaded = 2" in sent
    assert "amount 3 3 Match" in sent
    appended = books.load("fr 120 4", IMPORTMODE="Append")
    assert "Sent to the target 3 Inserted 0 Updated 1 Unchanged 0 Combined by key 2" in totals(books, appended)
    assert "No control totals" in totals(books, books.deck.finish(undo_run(appended, "a test")))
    assert "was undone" in totals(books, appended)


@pytest.mark.parametrize("typed, total", [("1.234,50", "1236.734"), ("-0,5", "1.734")])
def test_map_and_validate_reads_a_workbooks_numbers_and_typed_text_as_its_import_did(books, typed, total):
    with xlsxwriter.Workbook(books.deck.inbox / "lines.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        rows = [("entity", "account", "amount"), ("fr", 100, 1.234), ("fr", "110", typed), ("fr", 120, 1)]
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)
    books.define({"files": "lines.xlsx"})
    for imports in ("Replace", "Map and Validate", "Map and Validate"):
        assert books.deck.run(STARTPERIOD="Apr", IMPORTMODE=imports).status == "succeeded"
        assert books.cells() == {"Apr France Bank": Decimal(total)}


def test_map_and_validate_keeps_the_decimal_mark_that_a_row_of_another_period_settled(books):
    books.define({"files": "lines.csv", "period_code_column": "month"})
    books.deck.write("lines.csv", "month;entity;account;amount\nApr;fr;100;1.234\nMay;fr;100;0,5\n")
    assert books.deck.run(STARTPERIOD="Apr", ENDPERIOD="May").status == "succeeded"
    again = books.deck.run(STARTPERIOD="Apr", IMPORTMODE="Map and Validate")
    assert again.status == "succeeded", again.message
    assert books.cells() == {"Apr France Bank": 1234, "May France Bank": Decimal("0.5")}

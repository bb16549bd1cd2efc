import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext

from engine.forecast import forecast
from integrations.plans import load_plan
from tests.support.ledgers import Ledger

COLUMNS = [{"name": "entity"}, {"name": "amount", "type": "decimal"}, {"name": "period", "value": "$PERIOD"}]


def test_the_list_puts_rejected_files_first_and_is_searched_and_paged_in_sql(pool, files):
    pool.define(on_error="reject_files")
    assert "No file has been loaded yet" in files.client.get(files.url).text
    pool.write(bad=["A,x"], one=["A,1"])
    pool.run()
    with CaptureQueriesContext(connection) as few:
        assert files.listed() == [("in/bad.csv", "rejected"), ("in/one.csv", "loaded")]
    count = len(few)
    pool.write(**{f"F{number}": [f"E{number},1"] for number in range(60)})
    pool.run()
    with CaptureQueriesContext(connection) as many:
        assert len(files.listed()) == 50
    assert len(many) == count
    assert len(files.listed(page=2)) == 12
    assert files.listed(q="f17.") == [("in/F17.csv", "loaded")]
    assert files.listed(q="not a number") == files.listed(state="rejected") == [("in/bad.csv", "rejected")]
    assert files.listed(q="%") == []


@pytest.mark.parametrize(("answer", "rows"), [("replace", ["A,2"]), ("add", ["A,1", "A,2"])])
def test_the_answer_about_a_changed_file_holds_for_that_content_only(pool, files, answer, rows):
    pool.define()
    pool.write(a=["A,1"])
    pool.run()
    pool.write(a=["A,2"])
    pool.run()
    files.answer("a", "rejected", answer)
    assert pool.fates() == (1, 0, 0)
    pool.write(a=["A,3"])
    assert pool.fates() == (0, 1, 0)
    files.answer("a", "rejected", answer)
    pool.write(a=["A,4"])
    assert pool.fates() == (0, 1, 0)
    assert pool.rows() == rows


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_duplicate_is_loaded_on_request_and_then_stays_loaded(pool, files, mode):
    pool.define(mode, target={"clear_region": "all"})
    pool.write(a=["A,1"], b=["A,1"])
    pool.run()
    files.answer("b", "rejected", "load")
    for _ in range(2):
        assert pool.run()["status"] == "succeeded"
    assert pool.rows() == ["A,1", "A,1"]


def test_a_files_rows_are_shown_and_withdrawn_and_it_stays_out_until_it_is_asked_for(pool, files):
    pool.define()
    pool.write(a=["A,1", "A,2.5"], b=["B,2"])
    pool.run()
    shown = files.client.get(f"{files.url}file/", files.named("a", "loaded")).text
    assert "2 rows in lines" in shown
    assert "Total of amount: 3.5" in shown
    assert files.withdraw("a").message == "Withdrew in/a.csv, and removed 2 rows."
    assert (pool.fates(), pool.rows()) == ((0, 0, 2), ["B,2"])
    files.answer("a", "withdrawn", "load")
    assert (pool.fates(), pool.rows()) == ((1, 0, 1), ["A,1", "A,2.5", "B,2"])


def test_a_file_that_was_added_up_with_others_shows_and_takes_back_its_own_share(pool, files):
    pool.define(target={"key": ["entity"]})
    pool.write(a=["A,1", "C,8"])
    pool.run()
    pool.write(b=["A,2", "B,4"])
    pool.run(EXPORTMODE="accumulate")
    assert "Total of amount: 9" in files.client.get(f"{files.url}file/", files.named("a", "loaded")).text
    files.client.post(f"{files.url}forget/")
    assert pool.fates() == (0, 0, 2)
    assert "Took earlier amounts out of 1 row" in files.withdraw("a").message
    assert pool.rows() == ["A,2", "B,4"]
    files.withdraw("b")
    assert pool.rows() == []


@pytest.mark.parametrize("change", ["update lines set amount = 50", "delete from lines"])
def test_a_share_is_not_taken_out_of_a_sum_that_something_else_has_changed(pool, files, change):
    pool.define("accumulate", target={"key": ["entity"]})
    pool.write(a=["A,1"], b=["A,2"])
    pool.run()
    pool.dw.sql(change)
    rows = pool.rows()
    assert "something else has changed" in files.withdraw("a").message
    pool.write(c=["A,4"])
    pool.run()
    assert [files.withdraw(name).status for name in "bc"] == ["failed", "succeeded"]
    assert pool.rows() == rows


def test_the_rows_of_a_locked_period_are_neither_corrected_nor_withdrawn(pool, files):
    books = Ledger(pool.deck, pool.dw)
    pool.define(on_changed_file="replace", columns=COLUMNS, **books.point_of_view("Paris"))
    pool.write(a=["A,1"])
    pool.run(STARTPERIOD="Jan")
    books.lock("Paris", "Jan")
    assert "Paris / Actual / Jan is locked" in files.withdraw("a").message
    pool.write(a=["A,2"])
    assert "Paris / Actual / Jan is locked" in pool.run(STARTPERIOD="Feb")["message"]
    assert pool.rows() == ["A,1"]


def test_the_files_of_an_emptied_table_are_loaded_again_only_on_request(pool, files):
    pool.define()
    pool.write(a=["A,1"])
    pool.run()
    files.client.post(f"{files.url}forget/")
    assert pool.fates() == (0, 0, 1)
    pool.dw.sql("truncate lines")
    assert pool.run()["status"] == "warning"
    assert "lines has been emptied" in pool.message
    assert "has been emptied" in files.client.get(files.url).text
    files.client.post(f"{files.url}forget/")
    assert (pool.fates(), pool.rows()) == ((1, 0, 0), ["A,1"])


def test_only_the_files_of_which_no_row_is_left_are_loaded_again(pool, files):
    pool.define()
    pool.write(a=["A,1"], b=["A,2", "B,2"])
    pool.run()
    pool.dw.sql("delete from lines where entity = 'A'")
    assert "Find and mark them" in files.client.get(f"{files.url}forget/").text
    files.client.post(f"{files.url}forget/")
    assert (pool.fates(), pool.rows()) == ((1, 0, 1), ["A,1", "B,2"])


def test_related_tables_are_corrected_and_withdrawn_together_and_never_filled_twice(pool, files):
    heads = {"record": "Invoice", "columns": [{"name": "id", "from": "@id"}], "target": {"table": "heads"}}
    columns = [{"name": "entity", "from": "../@id"}, {"name": "amount", "from": "."}]
    pool.define(source={"files": "in/*", "record": "Line"}, columns=columns, related=[heads], on_changed_file="replace")
    pool.write(**{name: f"<Invoice id='{name}'><Line>1</Line></Invoice>" for name in "ab"})
    pool.run()
    pool.write(a="<Invoice id='c'><Line>2</Line></Invoice>")
    pool.run()
    files.withdraw("b")
    assert (pool.rows(), pool.dw.sql("select id from heads")) == (["c,2"], [("c",)])
    pool.dw.sql("drop table lines")
    assert "heads still has its rows" in pool.run()["message"]


def test_the_workbench_names_the_file_of_a_bad_row(pool, files):
    pool.define(on_error="reject_files")
    pool.write(a=["A,1"], b=["B,1", "B,x"])
    pool.run()
    assert "File in/b.csv, column" in files.client.get(files.url.replace("files", "workbench")).text


def test_the_preview_says_what_becomes_of_each_file_and_changes_nothing(pool):
    pool.define(on_error="reject_files", on_changed_file="replace")
    pool.write(a=["A,1"], b=["B,1"], copy=["B,1"])
    first = forecast(load_plan("Load", {}), settings.INBOX)
    assert (str(first.files), first.tally.loaded) == ("Files: 2 loaded, 1 rejected.", 2)
    assert pool.dw.sql("select from pg_tables where schemaname !~ '^(pg_|information)'") == []
    pool.run()
    pool.write(a=["A,5", "A,6"], bad=["C,x"])
    ledger, found = pool.ledger(), forecast(load_plan("Load", {}), settings.INBOX)
    assert (found.tally.totals, list(found.files.reasons)) == ({"amount": 11}, ["in/bad.csv", "in/copy.csv"])
    assert found.notices == ["1 row of 1 earlier file in lines will be replaced."]
    assert pool.ledger() == ledger
    assert pool.fates() == (found.files.loaded, found.files.rejected, found.files.skipped) == (1, 2, 1)


def test_the_preview_of_replace_counts_what_it_clears_and_says_when_it_has_not_read_every_file(pool, monkeypatch):
    pool.define("replace", target={"clear_region": ["entity"]})
    pool.write(a=["A,1", "A,2"], b=["B,1"])
    pool.run()
    assert forecast(load_plan("Load", {}), settings.INBOX).verdict.cleared == 3
    monkeypatch.setattr("engine.pool.forecasting.READING_SECONDS", -1)
    found = forecast(load_plan("Load", {}), settings.INBOX)
    assert (found.verdict.cleared, found.notices) == (
        None,
        ["These figures are of the first 1 of 2 files. A run reads them all."],
    )


def test_the_editor_passes_over_broken_files_for_its_sample(pool, admin_client):
    invoice = "<Invoice><Line>1</Line></Invoice>"
    pool.write(a="", b=invoice[:20], c="<html><body>Session expired</body></html>", d=invoice, e=invoice)
    said = admin_client.post("/integrations/editor/matching-files/", {"source-files": "in/*"}).text
    assert "matches 5 files now. The columns and the preview are those of in/d.csv." in said


def test_a_rejected_file_is_discarded_unless_it_has_been_corrected_meanwhile(pool, files):
    pool.define(on_error="reject_files")
    pool.write(a=["A,1"], b=["A,1"], c=["A,x"])
    pool.run()
    assert "<br>Rejected: in/c.csv" in files.client.get(pool.last.get_absolute_url()).text
    assert "/inbox/file/?path=in/c.csv" in files.client.get(files.url).text
    pool.write(c=["A,2"])
    for name, state in {"a": "loaded", "b": "rejected", "c": "rejected"}.items():
        files.client.post(f"{files.url}discard/", query_params=files.named(name, state))
    assert files.listed() == [("in/c.csv", "rejected"), ("in/a.csv", "loaded")]
    assert pool.fates() == (1, 0, 1)

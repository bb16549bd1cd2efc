"""What the random histories do not reach: others' changes, locks, several periods, and what 0.2.0 left behind."""

from contextlib import contextmanager

import pytest

from runs.undoing import undo_run
from tests.pool.conftest import COLUMNS, JAN
from tests.support.ledgers import Ledger

KEYED = {"key": ["entity"]}
TABLE = "create table lines(entity text, amount numeric, period text, note text)"
BOOKKEEPING = "select count(*), max(turn), (select count(*) from splitdeck_dw.sent_files) from splitdeck_dw.file_shares"


@contextmanager
def as_in_the_last_release(pool, monkeypatch):
    """It gave no id under Merge or in Standard mode, and had neither seals nor hidden shares."""
    with monkeypatch.context() as patch:
        patch.setattr("engine.pool.preparing.gives_file_ids", lambda *_: False)
        patch.setattr("engine.kept.exporting.sent_files", lambda *_: None)
        yield
    pool.dw.sql(
        """drop table splitdeck_dw.sent_files, splitdeck_dw.file_undo;
           alter table splitdeck_dw.file_shares drop overwrites, drop hidden, drop load"""
    )


def undo(pool, run):
    return pool.deck.finish(undo_run(run, "a test"))


@pytest.mark.parametrize("is_standard", [False, True])
def test_an_unchanged_merge_rewrites_no_row_and_adds_no_record(pool, define, is_standard):
    pool.dw.sql(f"{TABLE}; insert into lines values ('A', null, 'Jan')")
    define("merge", target=KEYED, import_mode="replace") if is_standard else pool.define("merge", target=KEYED)
    pool.write(a=["A,1", "B,2"], b=["B,3", "C,4"])
    states = []
    for _ in range(2):
        pool.run(**JAN if is_standard else {})
        states.append((pool.dw.sql("select xmin::text, * from lines order by entity"), pool.dw.sql(BOOKKEEPING)))
    assert states[0] == states[1]
    assert states[0][1] == [(3, 3, 2)]  # what A was and two shares of B, none of them written twice


def test_a_merged_file_is_not_withdrawn_once_its_own_columns_were_changed_by_hand(pool, files):
    pool.dw.sql(f"{TABLE}; insert into lines values ('A', null, 'old', 'old')")
    pool.define("merge", target=KEYED, columns=[*COLUMNS, {"name": "period", "value": "new"}])
    pool.write(a=["A,1", "C,1"], b=["B,2", "C,2"])
    pool.run()
    pool.dw.sql("update lines set note = 'seen'; update lines set period = 'edited' where entity = 'C'")
    assert files.withdraw("a").status == "succeeded"
    assert pool.dw.sql("select entity, amount, period, note, source_file_id is null from lines order by 1") == [
        ("A", None, "old", "seen", True),
        ("B", 2, "new", "seen", False),
        ("C", 2, "edited", "seen", False),
    ]
    pool.run()
    assert "something else has changed its rows" in files.withdraw("b").message


def test_what_the_last_release_merged_is_not_withdrawn_but_a_later_file_is(pool, files, monkeypatch):
    pool.define("merge", target=KEYED)
    pool.write(a=["A,1", "B,1"])
    with as_in_the_last_release(pool, monkeypatch):
        pool.run()
    pool.write(b=["A,2"])
    pool.run()
    assert "before version 0.3.0" in files.withdraw("a").message
    assert (files.withdraw("b").status, pool.rows()) == ("succeeded", ["A,1", "B,1"])


@pytest.mark.parametrize("rows_worth_a_table", [0, 100])
def test_a_load_of_the_last_release_is_undone_after_its_table_has_gained_the_id(
    pool, define, files, monkeypatch, rows_worth_a_table
):
    monkeypatch.setattr("engine.kept.images.ROWS_WORTH_A_TABLE", rows_worth_a_table)
    pool.dw.sql(f"{TABLE}; insert into lines values ('A', 100, 'Jan')")
    define("accumulate")
    pool.write(a=["A,1", "B,1"])
    with as_in_the_last_release(pool, monkeypatch):
        pool.run(**JAN)
    runs = [pool.last]
    pool.write(b=["A,2"])
    pool.run(**JAN)
    assert 'Added the column "source_file_id"' in pool.message
    assert "before version 0.3.0" in files.withdraw("a").message
    assert [undo(pool, run).status for run in (pool.last, *runs)] == ["succeeded"] * 2
    assert pool.dw.sql("table lines") == [("A", 100, "Jan", None, None)]


def test_a_file_goes_from_all_periods_that_imported_it_together_unless_one_is_locked(pool, define, files):
    define("accumulate", {"period_code_column": "month"})
    pool.write(a="entity,amount,month\nA,1,Jan\nA,2,Feb\n", b="entity,amount,month\nA,10,Feb\n")
    pool.run(**JAN, ENDPERIOD="Feb")
    [(id_,)] = pool.dw.sql("select source_file_id from lines where period = 'Jan'")
    found = files.client.get(files.url, {"q": id_}, follow=True).context
    assert (found["version"].period, [file.path for file, *_ in found["files"]]) == ("Jan", ["in/a.csv"])
    shown = files.client.get(f"{files.url}file/", files.named("a", "loaded")).text
    assert "Total of amount: 3." in shown
    assert str(id_) in shown
    Ledger.lock("Lyon", "Feb")
    assert "Feb is locked" in files.withdraw("a", pov=files.point_of_view("Jan")).message
    Ledger.lock("Lyon", "Feb", locked=False)
    assert "2 kept rows, and 1 row of lines" in files.withdraw("a").message
    assert "A file has been withdrawn from" in undo(pool, pool.last).message
    assert pool.fates(**JAN, ENDPERIOD="Feb", IMPORTMODE="replace", EXPORTMODE="replace") == (1, 0, 1)
    assert pool.rows() == ["A,10"]


def test_what_was_sent_is_taken_out_even_if_the_kept_rows_have_been_mapped_anew(pool, define, files):
    define("subtract")
    pool.write(a=["A,1"], b=["A,2"])
    pool.run(**JAN)
    rules = [{"type": "explicit", "source": "A", "target": "B"}]
    pool.deck.apply(locations=[{"name": "Lyon", "mappings": {"entity": rules}}])
    pool.run(**JAN, IMPORTMODE="map_and_validate")
    files.withdraw("a")
    assert pool.rows() == ["A,-2"]


def test_an_undo_does_not_bring_back_a_withdrawn_file_that_its_load_had_overwritten(pool, define, files):
    define("merge", target=KEYED)
    pool.write(a=["A,1"])
    pool.run(**JAN)
    pool.write(a=["A,2"])
    pool.run(STARTPERIOD="Feb")
    assert files.withdraw("a", pov=files.point_of_view("Jan")).status == "succeeded"
    assert "an undo would bring those back" in undo(pool, pool.last).message
    files.withdraw("a", pov=files.point_of_view("Feb"))
    assert pool.rows() == []


def test_each_delivery_under_one_name_has_its_own_id(pool, define, files):
    define("append", target={}, on_changed_file="add")
    for row in "A,1", "A,2":
        pool.write(a=[row])
        pool.run(**JAN)
    files.withdraw("a")  # the later one
    assert pool.rows() == ["A,1"]


def test_an_appended_correction_joins_the_sums_of_its_earlier_rows_and_is_undone(pool, define):
    define("append", on_changed_file="replace")
    pool.write(a=["A,1"], b=["A,2", "B,1"])
    pool.run(**JAN)
    before = sorted(pool.dw.sql("table lines"))
    pool.write(b=["A,5", "C,1"])
    assert (pool.fates(**JAN), pool.rows()) == ((1, 0, 1), ["A,6", "C,1"])
    assert undo(pool, pool.last).status == "succeeded"
    assert sorted(pool.dw.sql("table lines")) == before


def test_rows_of_one_line_in_several_periods_are_summed(pool, define):
    define("merge", {"files": "in/*.xml", "record": "r", "period_code_column": "month"}, KEYED, columns=COLUMNS)
    rows = (f"<r><entity>A</entity><amount>1</amount><month>{month}</month></r>" for month in ("Jan", "Feb"))
    pool.write(**{"a.xml": f"<d>{''.join(rows)}</d>"})
    assert (pool.fates(**JAN, ENDPERIOD="Feb"), pool.rows()) == ((1, 0, 0), ["A,2"])

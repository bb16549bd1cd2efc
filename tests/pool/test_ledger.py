from unittest.mock import Mock

import pytest

from console.errors import RefusedError
from engine.errors import TransientError
from runs.execution import perform
from runs.report import report
from tests.support.databases import query


def test_a_second_run_loads_only_the_new_file_and_every_row_names_its_file(pool, bundled):
    pool.define()
    pool.write(**{f"f{number}": [f"E{number},1.50", f"E{number},2"] for number in range(1, 8)})
    done = pool.run()
    assert done["files"] == {"loaded": 7, "rejected": 0, "skipped": 0}
    assert done["children"][0]["name"] == "Load, files 1 to 3"
    assert done["rows"] == {"read": 14, "loaded": 14, "rejected": 0, "ignored": 0}
    pool.write(f1=["E1,1.50", "E1,2"], f10=["E10,5"])
    assert pool.fates() == (1, 0, 7)
    assert pool.fates() == (0, 0, 8)
    joined = (
        "select path, count(*) from lines join splitdeck_dw.files on id = source_file_id where entity = 'E2' group by 1"
    )
    assert pool.dw.sql(joined) == [("in/f2.csv", 2)]
    assert len(pool.rows()) == 15
    assert not pool.leftovers()


@pytest.mark.parametrize(("choice", "rows"), [("replace", ["A,3", "B,2"]), ("add", ["A,1", "A,3", "B,2"])])
def test_a_changed_file_is_rejected_until_the_integration_says_what_it_means(pool, choice, rows):
    pool.define()
    pool.write(a=["A,1"], b=["B,2"])
    pool.run()
    pool.write(a=["A,3"])
    done = pool.run()
    assert (done["status"], done["rows"]) == ("warning", {"read": 1, "loaded": 0, "rejected": 1, "ignored": 0})
    assert "in/a.csv has changed" in pool.message
    assert "on_changed_file" in pool.message
    assert pool.rows() == ["A,1", "B,2"]
    pool.define(on_changed_file=choice)
    assert pool.fates() == (1, 0, 1)
    assert pool.fates() == (0, 0, 2)
    assert pool.rows() == rows


def test_a_correction_that_is_broken_leaves_the_earlier_rows(pool):
    pool.define(on_changed_file="replace", on_error="reject_files")
    pool.write(a=["A,1"])
    pool.run()
    pool.write(a=["A,2", "A,x"])
    assert pool.fates() == (0, 1, 0)
    assert pool.rows() == ["A,1"]


def test_known_content_under_a_new_name_is_a_duplicate_in_the_same_run_or_a_later_one(pool, bundled):
    pool.define()
    pool.write(a=["A,1"], b=["B,2"], c=["C,3"], d=["D,4"], e=["A,1"], empty1=[], empty2=[])
    assert pool.fates() == (6, 1, 0)
    assert "in/e.csv is a duplicate: it has the same content as in/a.csv" in pool.message
    (pool.deck.inbox / "in/b.csv").rename(pool.deck.inbox / "in/renamed.csv")
    assert pool.fates() == (0, 2, 5)
    assert pool.rows() == ["A,1", "B,2", "C,3", "D,4"]


@pytest.mark.parametrize("mode", ["append", "accumulate"])
def test_two_runs_that_have_both_staged_the_files_load_each_once(pool, bundled, mode):
    pool.define(mode, target={"key": ["entity"]})
    pool.write(**{name: [f"{name},1"] for name in "abcdefg"})
    runs = [pool.deck.start(), pool.deck.start()]
    for _ in range(2):  # both plans, so that neither finds the other's files in the ledger
        pool.deck.work()
    reports = [report(pool.deck.finish(run)) for run in runs]
    assert [each["status"] for each in reports] == ["succeeded"] * 2
    assert sorted((each["files"]["loaded"], each["rows"]["read"]) for each in reports) == [(0, 0), (7, 7)]
    assert pool.rows() == [f"{name},1" for name in "abcdefg"]


def test_a_file_that_another_run_publishes_after_it_was_staged_is_skipped(pool, bundled, monkeypatch):
    pool.define()
    pool.write(**{name: [f"{name},1"] for name in "abcd"})
    first = pool.deck.start()
    for _ in range(3):  # its plan and its two bundles
        pool.deck.work()
    publishing = pool.deck.next_task()
    second = pool.deck.start()
    while pool.deck.work():
        pass
    perform(publishing)
    done = report(pool.deck.finish(first))
    assert report(pool.deck.finish(second))["files"]["loaded"] == 4
    assert (done["files"]["skipped"], done["rows"]["read"], len(pool.rows())) == (4, 0, 4)


@pytest.mark.parametrize("mode", ["replace", "merge"])
def test_replace_and_merge_read_every_file_and_give_an_existing_table_the_column_for_it(pool, mode):
    pool.dw.sql("create table lines(entity text primary key, amount numeric)")
    pool.define(mode, target={"key": ["entity"], "clear_region": "all"})
    pool.write(a=["A,1"])
    pool.run()
    pool.write(b=["B,2", "A,10"])
    assert pool.fates() == (2, 0, 0)
    (pool.deck.inbox / "in/b.csv").rename(pool.deck.inbox / "in/c.csv")
    pool.write(a=["A,3"])
    assert pool.fates() == (2, 0, 0)
    assert pool.dw.sql(
        "select entity, amount, path from lines join splitdeck_dw.files on id = source_file_id order by 1"
    ) == [("A", 13, "in/c.csv"), ("B", 2, "in/c.csv")]
    assert (("in/b.csv", "cleared") in pool.ledger()) == (mode == "replace")


def test_replace_keeps_the_target_when_no_file_can_be_loaded(pool):
    pool.define("replace", target={"clear_region": "all", "allow_empty": True}, on_error="reject_files")
    pool.write(a=["A,1"])
    pool.run()
    pool.write(a=["A,x"])
    assert pool.run()["status"] == "failed"
    assert 'in/a.csv, line 2, column "amount"' in pool.message
    assert pool.rows() == ["A,1"]


def test_appending_gives_an_existing_table_the_column_for_the_file_if_the_role_may(pool):
    pool.dw.sql("create table lines(entity text, amount numeric); insert into lines values ('Old', 9)")
    pool.define(on_changed_file="replace")
    pool.write(a=["A,1"])
    pool.run()
    assert 'Added the column "source_file_id"' in pool.message
    pool.write(a=["A,2"])
    pool.run()
    assert pool.rows() == ["A,2", "Old,9"]


def test_a_table_of_another_owner_is_loaded_without_ids_and_takes_no_correction(pool):
    query(pool.dw.superuser_url, "create table lines(entity text, amount numeric); grant all on lines to dw")
    pool.define(on_changed_file="replace")
    pool.write(a=["A,1"])
    assert pool.fates() == (1, 0, 0)
    assert "ask the table's owner to run: alter table" in pool.message
    pool.write(a=["A,2"])
    assert pool.fates() == (0, 1, 0)
    assert pool.rows() == ["A,1"]


def test_the_ledger_follows_a_renamed_table_and_starts_afresh_with_a_dropped_one(pool):
    pool.define()
    pool.write(a=["A,1"])
    pool.run()
    pool.dw.sql("alter table lines rename to kept")
    pool.define(target={"table": "kept"})
    assert pool.fates() == (0, 0, 1)
    pool.dw.sql("drop table kept")
    assert pool.fates() == (1, 0, 0)


def test_a_file_that_is_still_being_written_waits_for_a_later_run(pool):
    pool.define()
    pool.write(a=["A,1"], b=["B,2"])
    with (pool.deck.inbox / "in/b.csv").open("a"):
        assert pool.fates() == (1, 0, 1)
    assert pool.ledger() == [("in/a.csv", "loaded"), ("in/b.csv", "waiting")]
    assert pool.fates() == (1, 0, 1)
    assert pool.rows() == ["A,1", "B,2"]


def test_a_file_that_grows_while_it_is_watched_waits_too(pool, monkeypatch):
    def grow(_):
        with (pool.deck.inbox / "in/a.csv").open("a") as file:
            file.write("A,2\n")

    pool.define()
    pool.deck.write("in/a.csv", "entity,amount\nA,1\n")
    monkeypatch.setattr("engine.pool.arrivals.QUIET_SECONDS", 600)
    monkeypatch.setattr("engine.pool.arrivals.Doorway._wait", lambda _, age: grow(age))
    assert pool.fates() == (0, 0, 1)
    assert pool.rows() == []


def test_a_failed_load_leaves_nothing_behind_and_its_retry_loads_everything(pool, bundled):
    pool.define()
    pool.write(**{name: [f"{name},1"] for name in "abcde"}, f=["f,1", "f,x"])
    assert pool.run()["status"] == "failed"
    assert 'in/f.csv, line 3, column "amount": "x"' in pool.message
    assert not pool.leftovers()
    pool.write(f=["f,1"])
    assert report(pool.deck.retry(pool.last))["files"]["loaded"] == 6
    assert len(pool.rows()) == 6


def test_a_bundle_that_is_done_again_stages_its_files_once(pool, bundled, monkeypatch):
    pool.define()
    pool.write(**{name: [f"{name},1"] for name in "abcd"})
    run = pool.deck.start()
    pool.deck.work()
    with monkeypatch.context() as patch:
        patch.setattr("runs.pooling._record", Mock(side_effect=TransientError("The worker is gone.")))
        pool.deck.work()
    assert report(pool.deck.finish(run))["rows"]["loaded"] == len(pool.rows()) == 4


def test_a_crash_that_empties_the_staged_files_starts_the_load_over(pool, bundled):
    pool.define()
    pool.write(**{name: [f"{name},1"] for name in "abcd"})
    run = pool.deck.start()
    for _ in range(3):
        pool.deck.work()
    pool.dw.sql("; ".join(f"truncate splitdeck_dw.{table}" for (table,) in pool.leftovers()))
    assert report(pool.deck.finish(run))["files"]["loaded"] == len(pool.rows()) == 4


def test_what_only_pooled_files_can_do_is_refused_elsewhere(pool):
    with pytest.raises(RefusedError, match="only to pooled files"):
        pool.define(mode="append", source={"files": "one.csv"}, on_changed_file="add")
    with pytest.raises(RefusedError, match="Rejecting files needs files"):
        pool.deck.define("lines", "lines", "append", on_error="reject_files")


def test_a_load_that_publishes_each_child_reads_one_file_and_says_so(pool):
    pool.define("merge", target={"key": ["entity"]}, split={"dimension": "entity", "publish_each": True})
    pool.write(a=["A,1"])
    assert pool.fates() == (1, 0, 0)
    pool.write(b=["B,1"])
    assert "matches 2 files in the inbox (in/a.csv, in/b.csv), and this load reads one" in pool.run()["message"]


def test_the_lock_file_that_excel_leaves_is_none_of_a_patterns_files(pool):
    pool.define()
    pool.write(**{"a": ["A,1"], "~$a.csv": "Someone"})
    assert pool.fates() == (1, 0, 0)

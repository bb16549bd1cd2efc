import pytest
from django.db.models.functions import Now

from console.errors import RefusedError
from runs import control, outcomes, publishing_parts
from runs.models import Load, Task
from runs.report import report

EACH = {"dimension": "entity", "publish_each": True}
TARGET = {"table": "t", "key": ["entity", "id"], "amounts": ["amount"]}
LEFT_BEHIND = r"select tablename from pg_tables where tablename ~ '^(load|placed)_'"


class Killed(BaseException):
    """Stands for the death of the process: nothing catches it."""


@pytest.fixture
def four_bundles(deck, erp, dw):
    """The target counts every row that is written to it."""
    erp.sql("create table t as select n id, chr(65 + n % 4) entity, 1 amount from generate_series(1, 40) n")
    dw.sql(
        """create table t(id int, entity text, amount int check (amount >= 0)); create table writes(entity text);
           create function note() returns trigger language plpgsql
               as 'begin insert into writes values (new.entity); return null; end';
           create trigger noted after insert or update on t for each row execute function note()"""
    )

    def define(mode="replace", split=EACH, limit=10, **target):
        region = {"clear_region": ["entity"]} if mode == "replace" else {}
        deck.define({"table": "t", "max_rows_per_query": limit}, TARGET | region | target, mode, split)

    define()
    return define


def by_entity(database, table="t"):
    return dict(database.sql(f"select entity, count(*) from {table} group by 1"))


def die_in(deck, monkeypatch, owner, name):
    def die(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, die)
        while deck.work():
            pass
    Task.objects.filter(status="running").update(lease_until=Now())


def test_children_turn_green_as_their_bundles_finish(deck, four_bundles, dw):
    run = deck.start()
    deck.work()
    deck.work()
    run.refresh_from_db()
    assert sorted(deck.children(run).values()) == ["succeeded", "waiting", "waiting", "waiting"]
    assert (run.status, run.loaded, sum(by_entity(dw).values())) == ("running", 10, 10)
    assert (deck.finish(run).status, run.loaded, dw.sql(LEFT_BEHIND)) == ("succeeded", 40, [])
    assert (Load.objects.get().published.totals, Load.objects.get().step.message) == (
        {"amount": 40},
        "Rows: 40 inserted.",
    )


@pytest.mark.parametrize("limit", [10, 100])
def test_a_child_at_fault_leaves_the_others_published_and_a_retry_sends_only_it(deck, four_bundles, erp, dw, limit):
    four_bundles(limit=limit)
    erp.sql("update t set amount = -1 where id = 1")
    run = deck.run()
    assert (run.status, run.loaded, report(run)["rows"]["loaded"]) == ("failed", 30, 30)
    assert deck.children(run) == dict.fromkeys(["Load-A", "Load-C", "Load-D"], "succeeded") | {"Load-B": "failed"}
    assert run.message.endswith("Published so far: 3 of 4 children, with 30 rows.")
    assert "Nothing" not in run.message + deck.log(run)
    erp.sql("update t set amount = 1 where id = 1")
    assert (deck.retry(run).status, run.loaded) == ("succeeded", 40)
    assert by_entity(dw) == by_entity(dw, "writes") == dict.fromkeys("ABCD", 10)


def test_a_file_publishes_its_sound_children_and_a_retry_sends_only_the_mended_one(deck, four_bundles, dw):
    deck.define({"files": "t.csv"}, TARGET | {"clear_region": ["entity"]}, "replace", EACH)
    deck.write("t.csv", "id,entity,amount\n1,A,5\n2,B,7\n3,B,oops\n4,C,1\n")
    run = deck.run()
    assert (run.status, run.loaded, by_entity(dw)) == ("failed", 2, {"A": 1, "C": 1})
    deck.write("t.csv", "id,entity,amount\n1,A,5\n2,B,7\n4,C,1\n")
    assert (deck.retry(run).status, run.loaded) == ("succeeded", 3)
    assert by_entity(dw) == by_entity(dw, "writes") == dict.fromkeys("ABC", 1)


def test_serial_children_stop_at_the_first_fault(deck, four_bundles, erp, dw):
    four_bundles(split=EACH | {"processing": "serial"}, limit=30)
    erp.sql("update t set amount = -1 where id = 1")
    run = deck.run()
    assert [*deck.children(run).values(), by_entity(dw)] == ["succeeded", "failed", "cancelled", "cancelled", {"A": 10}]


@pytest.mark.parametrize(
    "owner, name", [(publishing_parts, "publish_part"), (publishing_parts, "record_part"), (outcomes, "published")]
)
def test_a_death_around_a_commit_publishes_each_child_once(deck, four_bundles, dw, monkeypatch, owner, name):
    run = deck.start()
    die_in(deck, monkeypatch, owner, name)
    assert (deck.finish(run).status, run.loaded) == ("succeeded", 40)
    assert by_entity(dw) == by_entity(dw, "writes") == dict.fromkeys("ABCD", 10)


def test_a_cancel_learns_from_the_target_what_was_published(deck, four_bundles, dw, monkeypatch):
    run = deck.start()
    die_in(deck, monkeypatch, publishing_parts, "record_part")
    control.cancel(run.pk, "a test")
    assert (deck.finish(run).status, run.loaded, sum(by_entity(dw).values())) == ("cancelled", 10, 10)
    assert run.message == "Cancelled. Published so far: 1 of 4 children, with 10 rows."
    assert (deck.retry(run).status, run.loaded) == ("succeeded", 40)
    assert by_entity(dw, "writes") == dict.fromkeys("ABCD", 10)


@pytest.mark.parametrize("mode", ["merge", "replace"])
@pytest.mark.parametrize("moved", ["id % 8 = 0", "true"])
def test_rows_that_move_while_the_snapshot_is_lost_arrive_once(deck, four_bundles, erp, dw, mode, moved):
    four_bundles(mode, limit=20, split=EACH | {"processing": "serial"})
    run = deck.start()
    deck.work()
    deck.work()
    assert by_entity(dw) == {"A": 10, "B": 10}
    erp.sql(f"update t set entity = 'D' where entity = 'A' and {moved}")
    erp.sql(
        "select pg_terminate_backend(pid, 5000) from pg_stat_activity where application_name like 'splitdeck %'"
        " and usename = user"
    )
    assert (deck.finish(run).status, run.loaded) == ("succeeded", 40), run.message
    assert sorted(dw.sql("table t")) == sorted(erp.sql("table t"))
    assert by_entity(dw, "writes")["B"] == 10
    assert "an earlier attempt published" in Load.objects.get().step.message


def test_a_retry_publishes_again_what_someone_has_deleted(deck, four_bundles, erp, dw):
    erp.sql("update t set amount = -1 where id = 1")
    run = deck.run()
    erp.sql("update t set amount = 1 where id = 1")
    dw.sql("delete from t where entity = 'C'")
    assert (deck.retry(run).status, by_entity(dw)) == ("succeeded", dict.fromkeys("ABCD", 10))


def test_a_retry_is_refused_after_a_newer_run_has_published_part_or_the_key_has_changed(deck, four_bundles, erp):
    erp.sql("update t set amount = -1 where id = 1")
    older, newer = deck.run(), deck.run()
    with pytest.raises(RefusedError, match=f"Run {newer.pk} is newer"):
        deck.retry(older)
    four_bundles(key=["entity"])
    with pytest.raises(RefusedError, match="has published some of its children"):
        deck.retry(newer)


def test_an_empty_source_is_refused_as_it_is_for_a_whole_load(deck, four_bundles, erp, dw):
    deck.run()
    erp.sql("delete from t")
    assert "came back empty" in deck.run().message
    assert sum(by_entity(dw).values()) == 40


def test_the_run_page_accounts_for_a_partly_published_load(deck, four_bundles, erp, admin_client):
    erp.sql("update t set amount = -1 where id = 1")
    page = " ".join(admin_client.get(f"{deck.run().get_absolute_url()}?tab=totals").text.split())
    assert "<dt>Total of amount published</dt><dd>30</dd>" in page
    assert "<dt>Not published</dt><dd><span>+</span> 10</dd>" in page
    assert "changed nothing" not in page

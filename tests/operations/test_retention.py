from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from console.errors import RefusedError
from operations.retention.sweeping import sweep
from runs import control
from runs.deployment import Deployment
from runs.models import Load, Run, Step
from runs.notifications.models import Notification
from runs.schedules.models import Turn
from runs.sealed_plans import PlanPart
from runs.undoing import undo_run
from tests.support.drops import Drop

FENCES = "select count(*) from splitdeck_dw.loads"


@pytest.fixture
def lines(deck, erp):
    erp.sql("create table lines as select 'A' as entity, '1' as units union all select 'B', '2'")
    deck.define("lines", "copied", "append")


def swept(deck, days=40, **policy):
    """The runs that are left by a clean-up on a later day."""
    if policy:
        deck.apply(retention=[{"name": "Retention", **policy}])
    sweep(timezone.now() + timedelta(days))
    return list(Run.objects.order_by("pk"))


def test_by_default_only_ended_logins_go(deck, lines):
    runs = [deck.run(), deck.run()]
    Session.objects.create(session_key="ended", expire_date=timezone.now())
    Session.objects.create(session_key="lasts", expire_date=timezone.now() + timedelta(9999))
    assert swept(deck, days=9000) == runs
    assert [each.pk for each in Session.objects.all()] == ["lasts"]


def test_old_runs_go_with_their_fences_and_turns_but_the_last_and_the_loaded_rows_stay(deck, lines, dw):
    runs = [deck.run() for _ in range(3)]
    deck.apply(
        schedules=[{"name": "S", "run": {"kind": "pipeline", "name": "P"}, "when": {"repeat": "daily", "at": "01:00"}}]
    )
    Turn.objects.create(schedule=runs[0].definition.used_by.get(), due_at=timezone.now())
    assert swept(deck, days=29, run_days=30) == runs
    assert swept(deck) == runs[-1:]
    assert (dw.sql(FENCES), dw.sql("select count(*) from copied"), Turn.objects.count()) == ([(1,)], [(6,)], 0)
    assert Deployment.present().swept == "Deleted 2 runs and 0 archived files."


def test_runs_that_something_waits_for_stay(deck, lines):
    deck.define("lines", "copied", "append", split={"dimension": "entity"})
    split = deck.run()
    deck.define("lines", "copied", "append")
    held, in_doubt, unsent, _, last = (deck.run() for _ in range(5))
    Step.objects.filter(run=held).update(status="held")
    Load.objects.filter(step__run=in_doubt).update(may_have_published=True)
    Notification.objects.create(run=unsent, report={}, ended_at=timezone.now(), due_at=timezone.now())
    waiting = deck.start()
    assert swept(deck, run_days=1) == [split, held, in_doubt, unsent, last, waiting]


def test_a_failed_run_cannot_be_retried_once_the_runs_that_followed_it_are_gone(deck, lines, erp):
    deck.define("missing", "copied", "append")
    failed = deck.run()
    Load.objects.update(expires_at=timezone.now() + timedelta(99))
    deck.define("lines", "copied", "append")
    deck.run("integration", "Load")
    deck.define("lines", "other", "append")
    last = deck.run("integration", "Load")
    assert swept(deck, run_days=1) == [failed, last]
    deck.define("lines", "copied", "append")
    with pytest.raises(RefusedError, match="older than runs that have been deleted"):
        control.retry(failed.pk, "a test")


def test_a_run_stays_while_its_load_can_be_undone(deck, dw):
    drop, runs = Drop(deck, dw), []
    for amount in range(1, 6):
        deck.write("sample.csv", f"account,amount\nCash,{amount}\n")
        runs.append(deck.run("integration", "OsloFormat", STARTPERIOD="Jan-27"))
    left = swept(deck, run_days=1)
    assert runs[0] not in left
    for run, total in ((runs[4], 4), (runs[3], 3)):
        assert deck.finish(undo_run(run, "a test")).status == "succeeded"
        assert drop.totals() == {"Oslo Actual Jan-27": total}


def test_archived_files_go_but_a_repeat_is_still_recognised_and_rejected_files_stay(deck, dw):
    drop = Drop(deck, dw)
    drop.put("1~Rome~Actual~Jan-27~AA.csv", 5)
    drop.put("2~Rome~Actual~Feb-27~AA.csv", "no number")
    first, _ = drop.run(), drop.run()
    assert first in swept(deck, days=9, run_days=1, archive_days=10)
    assert len(drop.files("archive")) == 1
    swept(deck, days=11)
    assert (list((drop.inbox / "batches/archive").iterdir()), len(drop.files("rejected"))) == ([], 1)
    drop.put("3~Rome~Actual~Jan-27~AA.csv", 5)
    drop.run()
    assert (drop.totals(), len(drop.files("rejected"))) == ({"Rome Actual Jan-27": 5}, 2)


def test_a_stored_part_of_a_plan_goes_with_the_last_run_that_has_it(deck, lines):
    for prefix in ("old", "new"):
        filters = [{"column": "entity", "op": "in", "value": [f"{prefix} entity {n}" for n in range(2000)]}]
        deck.define({"table": "lines", "filters": filters}, "copied", "append")
        deck.run()
    assert PlanPart.objects.count() == 2
    swept(deck, run_days=1)
    assert b"new entity" in bytes(PlanPart.objects.get().json)


def test_runs_wait_a_month_for_a_target_that_does_not_answer(deck, lines, dw):
    runs = [deck.run(), deck.run()]
    deck.apply(connections=[{"name": "dw", "url": dw.url.replace("dw:", "dw:wrong")}])
    assert swept(deck, days=20, run_days=1) == runs
    assert 'into "dw" wait until it answers' in Deployment.present().swept
    assert swept(deck, days=32) == runs[1:]


@pytest.mark.parametrize(("hours", "tables"), [(0, 0), (2, 1)])
def test_a_failed_loads_staged_rows_are_kept_for_the_chosen_time(deck, lines, erp, dw, hours, tables):
    erp.sql("insert into lines values ('C', 'three')")
    columns = [{"name": "entity"}, {"name": "units", "type": "integer"}]
    deck.define(
        {"table": "lines", "max_rows_per_query": 1}, "copied", "append", {"dimension": "entity"}, columns=columns
    )
    deck.apply(retention=[{"name": "Retention", "staging_hours": hours}])
    assert deck.run().status == "failed"
    assert dw.sql(r"select count(*) from pg_tables where tablename like 'load\_%'") == [(tables,)]
    assert (Load.objects.get().settle_at or timezone.now()) <= timezone.now() + timedelta(hours=hours)

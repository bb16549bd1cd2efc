import threading
from datetime import timedelta

import psycopg
import pytest
from django.db.models import F
from django.db.models.functions import Now

from connections.spec import ensure_warehouse
from console import definitions
from engine.errors import FencedError, TransientError
from engine.replication import capture, following, loading, log
from engine.replication.jobs import opened
from pipelines.demo.install import install
from replication import control, statistics, turns
from replication.models import Follower, Sample
from replication.plans import stored_plan
from replication.spec import GROUP
from replication.state import history
from runs.models import Run
from runs.runnables import runnable

COMPANIES = ("company", "2000", "5000")


class Killed(BaseException):
    """Stands for the death of the process: nothing catches it."""


def test_it_takes_a_worker_only_when_there_is_work_and_leaves_no_runs(r, erp, documents):
    control.start(r.define(ranges=COMPANIES))
    assert r.state.status == "waiting"
    assert [r.tick(), r.tick(), r.tick(measuring=True)] == [1, 0, 0]
    erp.sql("delete from t where id = 1")
    assert [r.tick(), r.tick()] == [1, 0]
    r.assert_equal()
    r.define({"column": "id", "op": ">", "value": 3})
    assert [r.tick(), r.tick()] == [1, 0]
    r.assert_equal("id > 3")
    assert (r.state.status, r.state.word, Run.objects.count()) == ("succeeded", "Replicating", 0)


def test_a_paused_replication_shows_its_backlog_and_catches_up_when_started(r, erp, documents):
    control.start(r.define(ranges=COMPANIES))
    r.tick()
    control.pause(r.definition)
    erp.sql("update t set amount = 0")
    assert r.tick(measuring=True) == 0
    assert (r.state.word, [each.backlog for each in r.state.ranges]) == ("Paused", [4, 2, 1])
    control.start(r.definition)
    r.tick()
    r.assert_equal()
    assert runnable("replication").state("R")["backlog"] == 0
    assert r.state.throughput > 0
    points = history(r.definition, minutes=10, points=20)
    assert [max(point.backlog for point in points[number]) for number in (1, 2, 3)] == [4, 2, 1]
    assert [point.throughput for point in points[1][:18]] == [0] * 18
    Sample.objects.filter(number=1).update(at=F("at") - timedelta(hours=25))
    statistics.forget_old_samples()
    assert set(Sample.objects.values_list("number", flat=True)) == {2, 3}


def test_an_idle_replication_notices_a_disabled_trigger_and_then_backs_off(r, erp, documents):
    control.start(r.define())
    r.tick()
    erp.sql("alter table t disable trigger user")
    assert [r.tick(measuring=True), r.tick(measuring=True)] == [1, 0]
    assert (r.state.status, r.state.remedy) == ("failed", "reinstall")
    control.request(r.definition, "reinstall")
    r.tick()
    assert r.state.status == "succeeded"


def test_installing_waits_for_open_writers_without_holding_up_others(r, erp, documents, monkeypatch):
    monkeypatch.setattr(capture, "LOCK_TIMEOUT", "20ms")
    control.start(r.define())
    with psycopg.connect(erp.url) as writer:
        writer.execute("insert into t values (100)")
        r.tick()
        assert (r.state.word, "stays open" in r.state.problem) == ("Trying again", True)
    Follower.objects.update(due_at=Now())
    r.tick()
    r.assert_equal()


def test_a_table_and_its_group_cap_the_parallel_jobs(r, deck, erp, documents):
    deck.apply(replication_groups=[{"name": "G", "max_parallel_jobs": 3}])
    members = [r.define(ranges=COMPANIES, name=name, table=name, group="G", max_parallel_jobs=2) for name in "abc"]
    control.start_group(definitions.find(GROUP, "G"))
    claimed = [turns.claim(each.pk, in_background=True) for each in members]
    assert [turn and turn.jobs for turn in claimed] == [2, 1, None]
    assert (turns.claim(members[0].pk), r.tick()) == (None, 0)
    control.pause_group(definitions.find(GROUP, "G"))
    assert not Follower.objects.filter(turns.WANTED).exists()


def test_ranges_load_side_by_side_under_one_snapshot(r, erp, documents, monkeypatch):
    stage, together, sessions = loading.Load._stage, threading.Barrier(2, timeout=20), set()

    def stage_while_rows_move(load, job, number):
        sessions.add(job.source.info.backend_pid)
        if number <= 2:
            together.wait()
        erp.sql("update t set company = %s where id = %s", [["9000", "0001", "3000"][number - 1], number])
        return stage(load, job, number)

    monkeypatch.setattr(loading.Load, "_stage", stage_while_rows_move)
    r.define(ranges=COMPANIES, max_parallel_jobs=2)
    assert (r.rows_by_range(), len(sessions)) == ([4, 2, 1], 2)
    r.run()
    r.assert_equal()


@pytest.mark.parametrize("owner, name", [(loading.Load, "_publish"), (log, "consume")])
def test_a_crash_before_or_after_the_commit_loses_nothing(r, erp, documents, monkeypatch, owner, name):
    def die(*_, **__):
        raise Killed

    control.start(r.define(ranges=COMPANIES))
    for change in "select", "truncate t; insert into t values (1), (2)":
        erp.sql(change)
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(owner, name, die)
            r.tick()
        erp.sql("update t set id = id + 100 where id = 1")
        r.tick()
        r.assert_equal()


def test_a_frozen_worker_can_write_nothing_once_its_lease_has_passed(r, erp, documents):
    plan = stored_plan(r.define())
    r.run()
    frozen = turns.claim(r.definition.pk)
    with pytest.raises(TransientError), opened(plan, frozen) as job:
        job.ledger.take()
        with job.ledger.writing():
            job.target.execute("update t set amount = -1")
            erp.sql("update t set amount = 0")
            Follower.objects.update(lease_until=Now())
            r.run()
    with pytest.raises(FencedError):
        following.follow(plan, frozen)
    r.assert_equal()


def test_pausing_stops_a_load_that_is_under_way(r, erp, dw, documents, monkeypatch):
    def stage_slowly(load, job, number):
        control.pause(r.definition)
        job.source.execute("select pg_sleep(60)")

    monkeypatch.setattr(turns, "BEAT", 0.02)
    monkeypatch.setattr(loading.Load, "_stage", stage_slowly)
    control.start(r.define())
    r.tick()
    assert (r.state.word, r.state.problem, dw.sql("select to_regclass('t')")) == ("Not started", "", [(None,)])


def test_the_demo_has_a_replication_in_four_ranges(deck, dw, settings):
    settings.WAREHOUSE_URL = dw.url
    ensure_warehouse()
    install()
    run = deck.run("replication", "Demo documents")
    assert (run.status, run.loaded, len(deck.children(run))) == ("succeeded", 5000, 4)

import json
import subprocess

import psutil
import pytest
from django.db.models.functions import Now

from engine.errors import FencedError
from engine.postgres.fence import Fence
from engine.postgres.publishing import publish
from engine.postgres.session import connect
from engine.tally import Tally
from runs import control, leases, outcomes
from runs.execution import perform
from runs.models import Load, Task
from runs.queue import queue
from tests.support.consoles import SPLITDECK, wait_for
from tests.support.databases import query

STAGING = r"select tablename from pg_tables where tablename like 'load\_%'"


class Killed(BaseException):
    """Stands for the death of the process: nothing catches it."""


@pytest.fixture
def four_bundles(deck, erp, dw):
    erp.sql("create table t as select n id, n % 4 entity, 1 amount from generate_series(1, 400) n")
    dw.sql("create table t(id int, entity int, amount int)")
    target = {"table": "t", "key": ["id"], "amounts": ["amount"]}
    deck.define({"table": "t", "max_rows_per_query": 100}, target, "accumulate", {"dimension": "entity"})


def total(dw):
    return dw.sql("select coalesce(sum(amount), 0) from t")[0][0]


def die_in(deck, monkeypatch, owner, name):
    def die(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, die)
        while deck.work():
            pass
    Task.objects.filter(status="running").update(lease_until=Now())


@pytest.mark.parametrize("owner, name", [(leases.Lease, "staged"), (outcomes, "bundle_ended"), (outcomes, "published")])
def test_a_death_between_the_commit_and_its_record_applies_rows_once(deck, four_bundles, dw, monkeypatch, owner, name):
    run = deck.start()
    die_in(deck, monkeypatch, owner, name)
    assert (deck.finish(run).status, run.loaded, total(dw), dw.sql(STAGING)) == ("succeeded", 400, 400, [])
    assert "stopped answering" in deck.log(run)


def test_a_death_after_a_direct_write_applies_rows_once(deck, four_bundles, dw, monkeypatch):
    deck.define("t", "t", "append", {"dimension": "entity"})
    run = deck.start()
    die_in(deck, monkeypatch, outcomes, "published")
    assert (deck.finish(run).status, total(dw)) == ("succeeded", 400)
    assert set(deck.children(run).values()) == {"succeeded"}


def test_a_cancel_that_comes_after_the_commit_reports_the_truth(deck, four_bundles, dw, monkeypatch):
    run = deck.start()
    die_in(deck, monkeypatch, outcomes, "published")
    control.cancel(run.pk, "a test")
    assert (deck.finish(run).status, total(dw)) == ("succeeded", 400)


def test_after_a_cancel_a_late_publisher_is_fenced_out(deck, four_bundles, dw):
    run = deck.start()
    for _ in range(5):
        deck.work()
    lease = leases.claim(deck.next_task(), "a slow worker")
    control.cancel(run.pk, "a test")
    assert deck.finish(run).status == "cancelled"
    with connect(dw.database) as session, pytest.raises(FencedError):
        publish(Fence(session, lease.claim), lease.task.load.plan, [], Tally(400), print)
    assert (total(dw), dw.sql(STAGING)) == (0, [])


def test_a_cancel_during_fan_out_starts_nothing_more_and_frees_the_source(deck, four_bundles, erp, dw):
    run = deck.start()
    deck.work()
    deck.work()
    control.cancel(run.pk, "a test")
    assert sorted(deck.children(deck.finish(run)).values()) == ["cancelled"] * 3 + ["staged"]
    assert (total(dw), dw.sql(STAGING)) == (0, [])
    erp.sql("set lock_timeout = '5s'; alter table t add memo text; alter table t drop memo")
    assert (deck.retry(run).status, total(dw)) == ("succeeded", 400)


def test_lost_and_repeated_jobs_do_no_harm(deck, four_bundles, dw):
    run = deck.start()
    deck.work()
    perform(task := deck.next_task())
    perform(task)
    queue().connection.flushall()
    assert (deck.finish(run).status, total(dw)) == ("succeeded", 400)


def test_a_lost_snapshot_never_gives_a_mix_of_two_states(deck, four_bundles, erp, dw):
    run = deck.start()
    deck.work()
    deck.work()
    erp.sql("select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = 'erp' and xact_start < now()")
    erp.sql("update t set entity = (entity + 1) % 4, amount = 2")
    assert deck.finish(run).status == "succeeded" and "starts over" in deck.log(run)
    assert dw.sql("select * from t order by id") == erp.sql("select * from t order by id")


def test_staging_that_a_crash_has_emptied_is_filled_again(deck, four_bundles, dw):
    run = deck.start()
    for _ in range(5):
        deck.work()
    dw.sql(f"truncate splitdeck_dw.{dw.sql(STAGING)[0][0]}")
    assert (deck.finish(run).status, total(dw)) == ("succeeded", 400)


def test_editing_the_definition_in_mid_run_changes_nothing(deck, four_bundles, dw):
    run = deck.start()
    deck.define("t", "elsewhere", "append")
    assert (deck.finish(run).status, total(dw), dw.sql("select to_regclass('elsewhere')")) == (
        "succeeded",
        400,
        [(None,)],
    )


def test_a_wrong_password_fails_at_once_and_appears_nowhere(deck, four_bundles, erp):
    deck.apply(connections=[{"name": "erp", "url": erp.url.replace(erp.database.password.text, "wrong-horse")}])
    run = deck.run()
    assert run.status == "failed" and "password authentication failed" in run.message
    assert Task.objects.get().attempt == 1
    assert "wrong-horse" not in run.message + deck.log(run) + json.dumps(Load.objects.get().sealed_plan)


def test_a_database_that_stays_away_is_tried_again_and_then_given_up(deck, four_bundles, dw):
    connect_limit = "alter role dw connection limit {}"
    query(dw.superuser_url, connect_limit.format(0))
    try:
        run = deck.run()
    finally:
        query(dw.superuser_url, connect_limit.format(-1))
    assert run.status == "failed" and "Gave up after 8 attempts" in run.message
    assert (deck.retry(run).status, total(dw)) == ("succeeded", 400)


def test_workers_killed_in_mid_load_lose_nothing_and_add_nothing_twice(console, erp, dw):
    erp.sql(
        """create table rows_behind as select n id, n % 3 entity, 1 amount from generate_series(1, 30000) n;
           create view slow as select r.* from rows_behind r, pg_sleep(1)"""
    )
    source = {"connection": "erp", "table": "slow", "max_rows_per_query": 10000}
    job = {"type": "smart_split", "integration": "Killed", "dimension": "entity", "method": "single"}
    console.apply(
        {
            "integrations": [
                {
                    "name": "Killed",
                    "source": source,
                    "target": {"connection": "dw", "table": "t"},
                    "export_mode": "append",
                }
            ],
            "pipelines": [{"code": "KILLED", "stages": [{"name": "load", "jobs": [job]}]}],
        }
    )
    workers = [psutil.Process(worker["pid"]) for worker in console.report("status")["workers"]]
    command = [SPLITDECK, "run", "pipeline", "KILLED", "--json"]
    with subprocess.Popen(command, env=console.environment, stdout=subprocess.PIPE) as running:
        wait_for(lambda: erp.sql("select pid from pg_stat_activity where state = 'active' and query like 'copy (%'"))
        for worker in workers:
            worker.kill()
        report = json.loads(running.communicate(timeout=120)[0])
    assert (report["status"], report["rows"]["loaded"]) == ("succeeded", 30000)
    assert dw.sql("select count(*), count(distinct id) from t") == [(30000, 30000)]
    console.wait_until_ready()
